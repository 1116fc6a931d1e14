name: taft
_target_: sturdymt_models.objectives.taft.TargetAugmented
