"""An issue of release 0.1 stays the issue of its failure when that is read more closely."""

from dataclasses import replace

import pytest

from collectors.records import Kind, Signature
from collectors.signatures import fingerprint, read_signature
from collectors.signatures.dispatch import signature_of
from collectors.signatures.former_fingerprints import with_former_reading
from collectors.signatures.registry import RELEASE_0_1
from tests.support.former import DATA_ARRAYS, IMAGE, OF_ANY_IMAGE

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("only_issues")]


def decline(world, github, former):
    world.play(".R.R", signature=former)
    world.act()
    github.close(1, "not_planned")


def test_a_declined_issue_covers_its_failure_but_not_all_that_shared_its_fingerprint(world, github):
    former = signature_of(IMAGE, RELEASE_0_1)
    assert fingerprint(former) == OF_ANY_IMAGE
    decline(world, github, former)
    world.play("RRR", signature=read_signature(IMAGE))
    assert world.act() == []
    world.play("RRRRRR", signature=read_signature(IMAGE.replace("coast", "river")))
    assert world.act() == ["open_issue"]


def test_a_failure_that_had_no_fingerprint_keeps_its_issue(world, github):
    bare = Signature(exception="AssertionError")
    decline(world, github, bare)
    world.play("RRR", signature=with_former_reading(replace(bare, kind=Kind.EXACT, family="doctest"), bare))
    assert world.act() == []


def test_a_declined_issue_does_not_silence_what_turns_out_to_be_a_nan(world, github):
    decline(world, github, signature_of(DATA_ARRAYS, RELEASE_0_1))
    world.play("RRR", signature=read_signature(DATA_ARRAYS.replace("1.00001", "nan")))
    assert world.act() == ["open_issue"]
