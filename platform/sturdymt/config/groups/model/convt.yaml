# model.architecture=convt makes a ConvT of any other size.
defaults: [small, _self_]
architecture: convt
