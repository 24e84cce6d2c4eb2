import json

import pytest

from kbrr.data.corpora import load_split, spread_sample
from kbrr.data.topical_chat import begin_pool, load_built, read_turns
from kbrr.specs.loading import load_task


@pytest.mark.parametrize(
    ("split", "size"), [("valid_freq", 8986), ("valid_rare", 8997), ("test_freq", 9065), ("test_rare", 9075)]
)
def test_split_sizes_and_the_first_fact(real_data, split, size):
    real_data("topical-chat", "begin")
    examples = load_split(load_task("topical-chat-open"), split)
    assert len({example.id for example in examples}) == len(examples) == size
    assert all(len(example.context) == 5 and example.knowledge_text for example in examples)
    if split == "test_freq":
        assert "1916 when Georgia Tech defeated Cumberland 222-0" in examples[0].knowledge_text
        sample = spread_sample(examples, 500)
        assert len({example.group for example in sample}) == 500
        assert all(example in sample for example in spread_sample(examples[::-1], 100))


def test_the_pool_holds_each_sentence_once(real_data):
    real_data("begin")
    pool = begin_pool()
    assert 450 < len(pool) < 600
    assert sum(sentence.startswith("That the highest score ever in a football game") for sentence in pool) == 1


def test_no_training_conversation_is_in_another_split(real_data):
    real_data("topical-chat")
    training = {turn.conversation for turn in read_turns("train")}
    for split in ("valid_freq", "valid_rare", "test_freq", "test_rare"):
        assert training.isdisjoint(turn.conversation for turn in read_turns(split))


@pytest.fixture
def built(tmp_path):
    """A made-up conversation in the upstream layout. Only the training split is pinned by no hash."""
    messages = ["hi"] * 5 + ["Otters hold hands, I hear.", "The mayor opened a bridge.", "Owls hunt at night."]
    turns = [{"message": text, "agent": f"agent_{place % 2 + 1}"} for place, text in enumerate(messages)]
    lead = "Owls are birds. Owls hunt at night."
    reading_set = {
        "agent_1": {"FS1": {"shortened_wiki_lead_section": "Cats purr.", "fun_facts": ["Otters hold hands, I hear."]}},
        "agent_2": {"FS1": {"summarized_wiki_lead_section": lead, "fun_facts": ["Otters hold hands asleep."]}},
        "article": {"url": "", "AS1": "It rained. A new bridge was opened by the mayor."},
    }

    def write(name, content):
        path = tmp_path / "data/topical-chat" / name / "train.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"c": content}))

    write("conversations", {"content": turns})
    write("reading_sets/post-build", reading_set)
    return write


def test_built_reading_sets_give_the_speakers_own_closest_sentence(built):
    assert [example.knowledge_text for example in load_built("train")] == [
        "Otters hold hands asleep.",
        "A new bridge was opened by the mayor.",
        "Owls hunt at night.",
    ]


def test_enriched_pointers_are_followed_when_present(built):
    pointers = [
        {"ds": "wiki", "section": "FS1", "start_index": 0, "end_index": 15},
        {"ds": "fun_facts", "section": "FS1", "index": 0},
        {"ds": "article", "section": "AS1", "start_index": 0, "end_index": 9},
    ]
    built("TopicalChatEnriched", {"content": [{}] * 5 + [{"gt_turn_ks": {"score": 0.5, **each}} for each in pointers]})
    knowledge = [example.knowledge_text for example in load_built("train")]
    assert knowledge == ["Owls are birds.", "Otters hold hands, I hear.", "It rained."]


def test_reading_sets_of_another_release_are_refused(built, cli):
    built("reading_sets/post-build", {"agent_1": {}})
    assert cli("data", "export", "topical-chat", "--split", "train").refused("post-build/train.json does not fit")


def test_missing_data_says_how_to_get_it(cli):
    assert cli("bench", "run", "topical-chat").refused("Reddit credentials", "topical-chat-open")
    assert cli("bench", "run", "topical-chat-open").refused("is missing", "kbrr data fetch topical-chat")


def test_an_incomplete_build_says_what_is_missing(built, cli, tmp_path):
    def reading_set(lead, *facts):
        agents = {
            f"agent_{n}": {"FS1": {"shortened_wiki_lead_section": lead, "fun_facts": own}}
            for n, own in enumerate(facts, 1)
        }
        built("reading_sets/post-build", agents)
        return cli("data", "export", "topical-chat", "--split", "train")

    assert "lacks 1 of 2 lists of fun facts and 1 of 1 articles" in reading_set("Cats purr.", ["Otters swim."], []).err
    assert reading_set("Cats purr.", ["t3_abc"], [""]).refused("has no fun facts", "Reddit credentials")
    assert reading_set(81347, ["t3_abc"], ["t3_def"]).refused("is not built")
    (tmp_path / "data/topical-chat/reading_sets/post-build/train.json").write_text("{}")
    assert cli("data", "export", "topical-chat", "--split", "train").refused("lacks 1 conversation: 'c'")
