name: ft
_target_: sturdymt_models.objectives.translation.Translation
