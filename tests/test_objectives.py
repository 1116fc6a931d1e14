"""Each method against its definition."""

import inspect
from copy import deepcopy
from functools import partial

import pytest
import torch
from torch.nn.attention import varlen

from sturdymt.training.masters import Masters
from sturdymt_models.architectures import attention
from sturdymt_models.architectures.config import ModelConfig
from sturdymt_models.architectures.transformer import Transformer
from sturdymt_models.batch import Batch
from sturdymt_models.objectives import cd
from sturdymt_models.objectives.cd import ControlledDenoising
from sturdymt_models.objectives.dcd import DualChannel
from sturdymt_models.objectives.sturdy import Sturdy
from sturdymt_models.objectives.taft import TargetAugmented
from sturdymt_models.objectives.translation import Translation
from sturdymt_models.ragged import Ragged, join
from sturdymt_models.search.beam import beam_search
from sturdymt_models.segmentation.symbols import BOS, DENOISE, END, EOS

TARGETS = [[20, 21, 22], [23, 24], [25, 26, 27, 28]]
BATCH = Batch(
    source=Ragged.of([[5, 30, 31, 7], [8, 9], [32, 11, 33]]),
    target=Ragged.of(TARGETS),
    clean_source=Ragged.of([[5, 6, 7], [8, 9], [10, 11, 12]]),
    corrections=Ragged.of([[6], [], [10, 12]]),
)


def network(dropout=0.0):
    torch.manual_seed(0)
    config = ModelConfig(encoder_layers=2, decoder_layers=3, dim=16, heads=2, feed_forward=32, dropout=dropout)
    return Transformer(config, 40)


def loss(objective, batch=BATCH):
    sums, counts = objective(batch), objective.counts(batch)
    return sum(weight * sums[name] / counts[name] for name, weight in objective.weights.items())


def fit(objective, steps):
    optimizer = torch.optim.Adam(objective.parameters(), 1e-2)
    for _ in range(steps):
        optimizer.zero_grad()
        loss(objective).backward()
        optimizer.step()


def decoder_traffic(objective):
    """What each pass of the decoder is fed, and what it is asked to emit."""
    fed, asked, decode = [], [], objective.model.decode
    objective.model.decode = lambda stack, inputs: (fed.append(inputs.tolist()), decode(stack, inputs))[1]
    objective.model.output.register_forward_pre_hook(lambda _, arguments: asked.append(arguments[1].tolist()))
    objective(BATCH)
    assert [len(labels) for labels in asked] == list(objective.counts(BATCH).values())
    return fed, asked


def test_taft_appends_the_corrections_after_eos():
    fed, asked = decoder_traffic(TargetAugmented(network(), 0.1))
    assert fed == [[[BOS, 20, 21, 22, EOS, 6], [BOS, 23, 24, EOS], [BOS, 25, 26, 27, 28, EOS, 10, 12]]]
    assert asked == [[20, 21, 22, EOS, 6, END, 23, 24, EOS, END, 25, 26, 27, 28, EOS, 10, 12, END]]


@pytest.mark.parametrize("beam", [1, 4])
def test_taft_learns_its_corrections_and_never_outputs_them(beam):
    objective = TargetAugmented(model := network(), 0.0)
    fit(objective, 120)
    states = model.decode(model.read(*model.encode(BATCH.source)), join(BOS, BATCH.target, EOS, BATCH.corrections))
    assert model.output.log_probabilities(states).argmax(1)[:6].tolist() == [20, 21, 22, EOS, 6, END]
    assert beam_search(model.start(BATCH.source), 3, beam, 0.6, 20) == TARGETS


@pytest.mark.parametrize("method", [ControlledDenoising, DualChannel])
def test_beta_zero_gives_alpha_times_the_gradients_of_ft(method):
    ours, plain = network().double(), network().double()
    loss(method(ours, 0.1, alpha=0.75, beta=0.0)).backward()
    loss(Translation(plain, 0.1)).backward()
    torch.testing.assert_close([p.grad for p in ours.parameters()], [0.75 * p.grad for p in plain.parameters()])


def test_the_teacher_never_changes_and_never_drops_out():
    objective = ControlledDenoising(model := network(dropout=0.3), 0.1, alpha=0.75, beta=0.25).train()
    teacher, like = objective.teacher, model.embedding.weight
    before, start = teacher.reps(BATCH.clean_source, like), deepcopy(model.state_dict())
    fit(objective, 5)
    assert teacher.reps(BATCH.clean_source, like).equal(before)
    assert all(value.equal(start[name]) for name, value in teacher.model.state_dict().items())
    assert teacher.rep_input.equal(start["embedding.weight"][EOS] * 4)
    assert not model.embedding.weight.equal(start["embedding.weight"])
    assert len(list(objective.parameters())) == len(list(model.parameters()))


def test_dropping_rep_changes_no_output():
    model = network().double()
    rep = torch.randn(16, dtype=torch.float64)
    inputs = join(BOS, BATCH.target)
    with_rep, without = (model.decode(model.read(*model.encode(BATCH.source, r)), inputs) for r in (rep, None))
    torch.testing.assert_close(with_rep[: len(inputs.values)], without[: len(inputs.values)])


def test_rep_has_no_position():
    model, rep, inputs = network(), torch.randn(16), []
    model.encoder[0].register_forward_pre_hook(lambda _, arguments: inputs.append(arguments[0]))
    model.encode(BATCH.source, rep)
    assert inputs[0][[5, 9, 14]].equal(rep.expand(3, -1))


def test_cd_measures_the_distance_between_reps_for_each_sentence():
    objective = ControlledDenoising(model := network(), 0.1, alpha=1.0, beta=1.0)

    def rep(row):
        return model.encode(Ragged.of([row]), objective.teacher.rep_input)[1][len(row) + 1]

    pairs = zip(BATCH.source.tolist(), BATCH.clean_source.tolist(), strict=True)
    distances = [torch.nn.functional.mse_loss(rep(noisy), rep(clean)).item() for noisy, clean in pairs]
    assert distances[0] > 0
    assert distances[1] == 0
    terms = objective(BATCH)
    assert terms["rep_mse"].item() == pytest.approx(sum(distances), rel=1e-4)
    assert objective.counts(BATCH)["rep_mse"] == 3
    variance = torch.stack([rep(row) for row in BATCH.clean_source.tolist()]).var(0, correction=0).mean()
    assert terms["rep_variance"].item() / 3 == pytest.approx(variance.item(), rel=1e-4)


def test_dcd_denoises_in_a_channel_of_its_own():
    fed, asked = decoder_traffic(DualChannel(network(), 0.1, alpha=0.9, beta=0.1))
    assert fed == [[[BOS, *row] for row in TARGETS], [[DENOISE, 6], [DENOISE], [DENOISE, 10, 12]]]
    assert asked[1] == [6, EOS, EOS, 10, 12, EOS]


def test_dcd_shares_every_decoder_layer_but_the_last():
    objective = DualChannel(model := network(), 0.1, alpha=0.9, beta=0.1)
    torch.testing.assert_close(objective.top.state_dict(), model.decoder[-1].state_dict(), rtol=0, atol=0)
    for term, reached in (("denoising", [True, True, False, True]), ("translation", [True, True, True, False])):
        objective.zero_grad()
        objective(BATCH)[term].backward()
        layers = [*model.decoder, objective.top]
        assert [{p.grad is not None for p in layer.parameters()} for layer in layers] == [{r} for r in reached]


def test_a_teacher_that_remembers_gives_the_same_reps_without_running(monkeypatch):
    objective = ControlledDenoising(model := network(), 0.1, alpha=0.75, beta=0.25)
    teacher, like, other = objective.teacher, model.embedding.weight, Ragged.of([[5, 6], [8, 9]])
    wanted, runs = [teacher.reps(sources, like) for sources in (BATCH.clean_source, other)], []
    batches = [Ragged.of([[8, 9], [7]]), Ragged.of([[10, 11, 12], [5, 6, 7], [5, 6, 7]])]
    teacher.model.encoder[0].register_forward_pre_hook(lambda *_: runs.append(1))
    with monkeypatch.context() as patch:
        patch.setattr(cd, "REMEMBERED_NUMBERS", 4 * 16)
        objective.preview(batches)
    assert not runs, "five REPs have no room"
    objective.preview(batches)
    torch.testing.assert_close(teacher.reps(BATCH.clean_source, like), wanted[0])
    assert len(runs) == len(batches)
    torch.testing.assert_close(teacher.reps(other, like), wanted[1])


def variable_length_attention(queries, keys, values, asking, asked, most_asking, most_asked, *, window_size):
    """What FlashAttention computes, which only a GPU can run."""
    assert asking.dtype == asked.dtype == torch.int32
    assert (asking[-1], asked[-1]) == (len(queries), len(keys)), "other rows would hold garbage"
    assert 0 < asking.diff().min() <= asking.diff().max() <= most_asking
    assert 0 < asked.diff().min() <= asked.diff().max() <= most_asked
    parts = [t.split(ends.diff().tolist()) for t, ends in ((queries, asking), (keys, asked), (values, asked))]
    attend = partial(torch.nn.functional.scaled_dot_product_attention, is_causal=window_size == (-1, 0))
    return torch.cat([attend(*(t.transpose(0, 1) for t in one)).transpose(0, 1) for one in zip(*parts, strict=True)])


OBJECTIVES = [
    Translation,
    TargetAugmented,
    *(partial(method, alpha=0.5, beta=0.5) for method in (ControlledDenoising, DualChannel)),
]


@pytest.mark.parametrize("method", OBJECTIVES)
def test_the_layout_for_variable_length_attention_gives_the_gradients_of_the_padded_one(method, monkeypatch):
    objective = method(network().double(), 0.1)
    padded = torch.autograd.grad(loss(objective), [*objective.parameters()])
    signature = inspect.signature(varlen.varlen_attn)

    def kernel(*arguments, **options):
        signature.bind(*arguments, **options)
        return variable_length_attention(*arguments, **options)

    monkeypatch.setattr(varlen, "varlen_attn", kernel)
    monkeypatch.setattr(attention, "has_flash", lambda rows, head_dim: True)
    monkeypatch.setattr(attention, "attend", None)
    torch.testing.assert_close(torch.autograd.grad(loss(objective), [*objective.parameters()]), padded)


@pytest.mark.parametrize("method", OBJECTIVES)
def test_a_step_reads_nothing_back_from_its_device(method):
    """The meta device holds no values, so whatever would make the host wait for a GPU fails on it."""
    objective = method(network(dropout=0.1), 0.1).to("meta")
    objective.model.output.weight = objective.model.embedding.weight
    optimizer = torch.optim.SGD(objective.parameters())
    masters = Masters(optimizer, torch.bfloat16, clip=1)
    objective.preview([BATCH.clean_source])
    loss(objective).backward()
    with masters.updating():
        optimizer.step()
    assert {(p.grad.dtype, masters[p].grad.dtype) for p in objective.parameters()} == {(torch.bfloat16, torch.float32)}


def test_sturdy_trains_on_the_loss_of_the_model_without_dropout():
    wanted = loss(Translation(network(dropout=0.3), 0.1).eval())
    assert (
        loss(Sturdy(network(dropout=0.3), 0.1).train())
        == wanted
        != loss(Translation(network(dropout=0.3), 0.1).train())
    )
