from concurrent.futures import ThreadPoolExecutor

import pytest
from cores import Core, change_one_word, passed, reference_for
from programs import small_program

from wavelut.sim.run import cache


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("WAVELUT_CACHE", str(tmp_path / "my cache"))
    return cache.folder()


@pytest.fixture
def provide(tmp_path):
    """Gives the content of a build from `ingredient`, and lists those that were really made."""

    def call(ingredient, name="product"):
        def build():
            call.built.append(ingredient)
            (tmp_path / name).write_text(ingredient * 1000)

        cache.provide(tmp_path / name, build, ingredient)
        assert (tmp_path / name).read_text() == ingredient * 1000

    call.built = []
    return call


def test_the_same_content_is_built_once(provide):
    for ingredient in "abab":
        provide(ingredient)
    assert provide.built == ["a", "b"]


def test_a_damaged_or_exchanged_entry_is_built_again(provide, store):
    provide("a")
    provide("b")
    first, second = store.iterdir()
    second.write_bytes(first.read_bytes())
    first.write_bytes(first.read_bytes()[:-1])
    provide("a")
    provide("b")
    assert provide.built == ["a", "b", "a", "b"]


def test_the_size_is_bounded_and_other_files_stay(provide, store, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 2500)
    store.mkdir()
    (store / "notes.build").write_text("mine" * 1000)
    for ingredient in "abcdef":
        provide(ingredient)
    assert len(list(store.iterdir())) == 3
    assert (store / "notes.build").exists()


def test_parallel_users_get_whole_builds_while_entries_come_and_go(provide, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 2500)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(provide, "abcd" * 50, map(str, range(200))))


def test_a_cache_that_cannot_be_written_only_costs_time(provide, store):
    store.write_text("a file is in the way")
    provide("a")
    provide("a")
    assert provide.built == ["a", "a"]


def test_a_cached_build_hides_no_edit_and_holds_no_verdict(tools, tmp_path, store):
    core = Core(reference_for(small_program()), tmp_path)
    passed(core.check_rtl())
    assert len(list(store.iterdir())) == 1
    change_one_word(core)
    assert [core.check_rtl().status for _ in range(2)] == ["failed"] * 2


def test_an_edit_in_an_included_file_is_seen(tools, tmp_path):
    core = Core(reference_for(small_program()), tmp_path)
    sound, included = core.read("plant.v"), tmp_path / "body.v"
    change_one_word(core)
    faulty = core.read("plant.v")
    core.edit("plant.v", lambda text: f'`include "{included}"\n')
    for text, status in (sound, "passed"), (faulty, "failed"):
        included.write_text(text)
        assert core.check_rtl().status == status
