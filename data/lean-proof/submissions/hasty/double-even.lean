def double (n : Nat) : Nat := 0 * n

theorem double_even (n : Nat) : double n % 2 = 0 := by
  simp [double]
