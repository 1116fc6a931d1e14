name: baseline
_target_: sturdymt_models.objectives.translation.Translation
finetunes: false
noisy: false
