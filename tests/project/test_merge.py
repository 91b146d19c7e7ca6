import pytest
import yaml

from foreproof.project.merge import merge_yaml


def test_edits_on_adjacent_lines_are_both_kept_with_the_users_comment_and_nulls():
    text, conflicts = merge_yaml(
        "a: 1\nb: 1\nc: null\n", "a: 2  # mine\nb: 1\nc: null\n", "a: 1\nb: 3\nc: null\nd: 4\n"
    )
    assert (text, conflicts) == ("a: 2  # mine\nb: 3\nc: null\nd: 4\n", [])


def test_a_key_that_both_sides_add_on_distant_lines_is_a_conflict_and_is_not_duplicated():
    base_text = "a: 1\nb: 1\nc: 1\nd: 1\n"
    text, (conflict,) = merge_yaml(base_text, f"x: mine\n{base_text}", f"{base_text}x: new\n")
    assert text == f"x: mine\n{base_text}"
    assert conflict.startswith('x: kept your value ("mine")')


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "expected"),
    [
        ("[a, b, _self_]", "[a, mine, _self_]", "[a, b, c, _self_]", ["a", "c", "mine", "_self_"]),
        ("[a, b, _self_]", "[a, b, mine, _self_]", "[b, _self_]", ["b", "mine", "_self_"]),
        ("[m: [x], r: y]", "[m: [z], r: y]", "[m: [x], h: n, r: y]", [{"m": ["z"]}, {"h": "n"}, {"r": "y"}]),
    ],
)
def test_the_defaults_list_is_merged_by_item(base, ours, theirs, expected):
    text, conflicts = merge_yaml(*(f"defaults: {items}\n" for items in (base, ours, theirs)))
    assert (yaml.safe_load(text), conflicts) == ({"defaults": expected}, [])


def test_a_stages_dependencies_are_merged_by_item_and_a_settings_list_is_one_value():
    versions = "deps: [a]\n", "deps: [a, mine]\n", "deps: [new, a]\n"
    assert merge_yaml(*versions, merge_all_lists=True) == ("deps: [new, a, mine]\n", [])
    text, conflicts = merge_yaml(*versions)
    assert (text, len(conflicts)) == (versions[1], 1)


def test_a_key_that_the_template_removed_is_deleted_unless_the_user_changed_it():
    text, (conflict,) = merge_yaml("a: 1\nb: 1\nc: 1\n", "a: 1\nb: 2\nc: 1\n", "c: 1\n")
    assert yaml.safe_load(text) == {"b": 2, "c": 1}
    assert conflict.endswith("from 1 to absent.")


def test_invalid_yaml_gives_no_text():
    assert merge_yaml("a: 1\n", "a: [\n", "a: 2\n") == (None, [])
