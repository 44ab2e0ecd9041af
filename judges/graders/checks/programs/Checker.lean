/-
Runs in a second sandbox: `lean --run Checker.lean TARGET`, beside problem.olean and submission.olean.
It runs none of the submission's code. It prints `accepted: ...`, `rejected: ...` or `incomplete: ...`.
-/
import Lean
open Lean

def allowedAxioms : List Name := [``propext, ``Classical.choice, ``Quot.sound]

def declarations (data : ModuleData) : Std.HashMap Name ConstantInfo :=
  data.constants.foldl (fun all info => all.insert info.name info) {}

/-- Everything that `start` depends on. Proofs are entered only if `throughProofs`. -/
def dependencies (find : Name → Option ConstantInfo) (start : Array Name) (throughProofs : Bool) : NameSet := Id.run do
  let mut seen : NameSet := {}
  let mut waiting := start
  while !waiting.isEmpty do
    let name := waiting.back!
    waiting := waiting.pop
    if seen.contains name then continue
    seen := seen.insert name
    if let some info := find name then
      waiting := waiting ++ info.type.getUsedConstants ++ match info with
        | .defnInfo v => v.value.getUsedConstants
        | .opaqueInfo v => v.value.getUsedConstants
        | .thmInfo v => if throughProofs then v.value.getUsedConstants else #[]
        | .inductInfo v => (v.ctors ++ v.all).toArray
        | _ => #[]
  return seen

def isSame (a b : ConstantInfo) : Bool :=
  a.type == b.type && a.levelParams == b.levelParams && match a, b with
    | .defnInfo x, .defnInfo y => x.value == y.value
    | .opaqueInfo x, .opaqueInfo y => x.value == y.value
    | .inductInfo x, .inductInfo y => x.ctors == y.ctors && x.all == y.all && x.numParams == y.numParams
    | .thmInfo _, .thmInfo _ | .axiomInfo _, .axiomInfo _ | .quotInfo _, .quotInfo _ => true
    | .ctorInfo _, .ctorInfo _ | .recInfo _, .recInfo _ => true
    | _, _ => false

/-- Why `name` is no proof of any of `statements`, if it is not. -/
def objection (find : Name → Option ConstantInfo) (name : Name) (levels : List Name) (statements : List Expr) : Option String := Id.run do
  let some info := find name | return some s!"the theorem {name} is missing"
  unless info.levelParams == levels && statements.any (· == info.type) do
    return some s!"the statement of {name} was changed"
  for used in dependencies find #[name] true do
    if let some (.axiomInfo _) := find used then
      if used == ``sorryAx then return some s!"the proof of {name} uses sorry"
      if (used.toString.splitOn "native").length > 1 || (used.toString.splitOn "ofReduce").length > 1 then
        return some s!"the proof of {name} uses native_decide (the axiom {used})"
      unless allowedAxioms.contains used do return some s!"the proof of {name} uses the axiom {used}"
  return none

/-- A file that starts with `module` has further parts, and only the last has its proofs and private definitions. -/
def readCompiled (stem : String) : IO ModuleData := do
  let paths := #[".olean", ".olean.server", ".olean.private"].map fun suffix => System.FilePath.mk (stem ++ suffix)
  if !(← paths[2]!.pathExists) then return (← readModuleData paths[0]!).1
  let some (data, _) := (← readModuleDataParts paths).back? | throw (IO.userError "no compiled file")
  return data

def verdict (wanted : String) : IO String := do
  let problem ← readCompiled "problem"
  let submission ← readCompiled "submission"
  let base ← importModules submission.imports {}
  -- A second copy of Mathlib would take gigabytes, since only the first can be mapped from disk.
  let isCovered := problem.imports.all fun needed => (base.getModuleIdx? needed.module).isSome
  let library ← if isCovered then pure base else importModules problem.imports {}
  let stated := declarations problem
  let trusted := fun name => stated[name]? <|> library.toKernelEnv.find? name
  let isTarget := fun (info : ConstantInfo) => match info with
    | .thmInfo v => wanted.toName.isSuffixOf v.name && v.value.getUsedConstants.contains ``sorryAx
    | _ => false
  let #[target] := problem.constants.filter isTarget
    | return s!"incomplete: the problem has no single theorem {wanted} that ends in sorry"
  unless submission.imports.any (·.module == `Init) do return "rejected: it does not import Lean's prelude"

  let replayed ← try pure (Except.ok (← base.replay (declarations submission))) catch error => pure (.error error)
  let find ← match replayed with
    | .ok env => pure env.toKernelEnv.find?
    | .error error => return s!"rejected: the kernel does not accept it on replay: {error}"

  for name in dependencies trusted target.type.getUsedConstants false do
    match trusted name, find name with
    | some a, some b => unless isSame a b do return s!"rejected: the definition of {name} was changed"
    | _, _ => return s!"rejected: the definition of {name} was changed or removed"

  let some against := objection find target.name target.levelParams [target.type] | return "accepted: proof"
  let disproof := target.name ++ `disproof
  if (find disproof).isNone then return s!"rejected: {against}"
  let negations := [mkNot target.type, .forallE `h target.type (mkConst ``False) .default]
  match objection find disproof target.levelParams negations with
  | none => return "accepted: disproof"
  | some against => return s!"rejected: {against}"

def main (arguments : List String) : IO Unit := do
  initSearchPath (← findSysroot)
  IO.println (← verdict arguments.head!)
