# What every rubric has, unless it says otherwise. A study keeps this file as it first read it.
mask_solver: true
