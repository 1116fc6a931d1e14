"""A result does not depend on the hardware's shape."""

import pytest
import torch

from sturdymt.config.schema import Cluster
from sturdymt.sweep.placement import Machine, Placement, place
from sturdymt_models.errors import UserError

SHAPES = [{"zero": 0}, {"zero": 1}, {"zero": 2}, {"zero": 3}, {"accumulation": 2}, {"zero": 2, "accumulation": 3}]
SHAPES += [{"zero": 3, "accumulation": 2, "offload": True}, {"zero": 1, "offload": True}]


def assert_agree(found, wanted, job):
    names = [name for name in wanted if f"start/{name}" in wanted]
    assert max((wanted[name] - wanted[f"start/{name}"]).abs().max() for name in names) > 5e-3
    difference, name = max(((found[name] - wanted[name]).abs().max().item(), name) for name in names)
    assert difference < 1e-5, (job, name)


@pytest.mark.parametrize(
    "methods",
    [["dcd"], pytest.param(["baseline", "continued", "ft", "taft", "cd"], marks=pytest.mark.cluster)],
    ids=str,
)
def test_ranks_accumulation_and_zero_agree(on_ranks, methods):
    jobs = [{"method": method, "cluster": shape} for method in methods for shape in SHAPES]
    # Batches of one sentence leave the second rank with nothing.
    jobs += [{"method": methods[-1], "cluster": {"zero": zero}, "train": {"batch_tokens": 16}} for zero in (0, 2)]
    one, two = on_ranks(1, jobs), on_ranks(2, jobs)
    for index, job in enumerate(jobs):
        plain = one[index - index % len(SHAPES)]
        assert_agree(one[index], plain, job)
        assert_agree(two[index], plain, job)


@pytest.mark.cluster
def test_three_ranks_agree_on_matrices_that_zero_3_releases(on_ranks):
    """ZeRO 3 keeps a parameter of under 100,000 elements whole."""
    jobs = [{"method": "dcd", "model": {"feed_forward": 3200}, "cluster": {"zero": zero}} for zero in (0, 2, 3)]
    (plain,) = on_ranks(1, jobs[:1])
    for job, found in zip(jobs, on_ranks(3, jobs), strict=True):
        assert_agree(found, plain, job)


@pytest.mark.cluster
def test_a_checkpoint_resumes_on_another_number_of_ranks(on_ranks):
    def jobs(action, name, stages):
        return [{"method": "dcd", "cluster": {"zero": zero}, action: f"{name}{i}"} for i, zero in enumerate(stages)]

    whole = on_ranks(1, jobs("keep", "one", [0, 2, 3]))[0]
    on_two = on_ranks(2, jobs("resume", "one", [3, 2, 0]) + jobs("keep", "two", [0, 1, 3]))[:3]
    for resumed in (*on_two, *on_ranks(1, jobs("resume", "two", [2, 1, 0]))):
        assert resumed["steps"].tolist() == list(range(9, 21))
        assert_agree(resumed, whole, "resumed")


def test_two_ranks_resume_to_the_same_bits(on_ranks):
    noisy = {"method": "cd", "model": {"dropout": 0.2}}
    jobs = [noisy | {"cluster": {"zero": zero, "precision": "auto"}} for zero in (0, 2, 3)]
    results = on_ranks(2, [job | {action: f"bits{i}"} for i, job in enumerate(jobs) for action in ("keep", "resume")])
    for whole, resumed in zip(results[::2], results[1::2], strict=True):
        assert (len(whole.pop("steps")), len(resumed.pop("steps"))) == (20, 12)
        torch.testing.assert_close(resumed, whole, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("cluster", "machines", "wanted"),
    [
        ({}, [Machine(2, 0)], Placement(1, 1, 2, 0, 1)),
        ({}, [Machine(16, 0)], Placement(1, 1, 4, 0, 4)),
        ({}, [Machine(0, 0), Machine(16, 8, 2)], Placement(1, 1, 2, 1, 16)),
        ({"gpus": 0}, [Machine(8, 1)], Placement(1, 1, 4, 0, 2)),
        ({"gpus": 0.25}, [Machine(8, 1)], Placement(1, 1, 2, 0.25, 4)),
        ({"ranks": 2}, [Machine(2, 0)], Placement(1, 2, 1, 0, 1)),
        ({"nodes": 4, "gpus": 8}, [Machine(8, 0), Machine(96, 8, 9)], Placement(4, 32, 4, 1, 2)),
    ],
)
def test_placement(cluster, machines, wanted):
    assert place(Cluster(**cluster), machines) == wanted


@pytest.mark.parametrize("cluster", [{"gpus": 8}, {"nodes": 5, "gpus": 1}, {"cpus": 17}])
def test_a_request_that_can_never_fit_is_refused(cluster):
    with pytest.raises(UserError, match="there can be only 4 with 4 GPUs and 16 cores"):
        place(Cluster(**cluster), [Machine(16, 4, 4)])
