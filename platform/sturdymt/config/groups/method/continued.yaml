# The control: fine-tuning's steps and schedule, on clean text.
name: continued
_target_: sturdymt_models.objectives.translation.Translation
noisy: false
