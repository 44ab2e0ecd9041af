theorem square_grows.disproof : ¬ ∀ n : Nat, n < n * n :=
  fun h => absurd (h 1) (by decide)
