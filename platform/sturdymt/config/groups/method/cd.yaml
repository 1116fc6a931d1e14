name: cd
_target_: sturdymt_models.objectives.cd.ControlledDenoising
alpha: 0.75
beta: 1-alpha
