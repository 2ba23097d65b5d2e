import hashlib
import io
import json
import sys
import tarfile
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pyarrow.parquet
import pytest

from apieval.benchmarks import editions, hub, repositories
from apieval.benchmarks.ja import BENCHMARKS
from apieval.benchmarks.ja.tasks import TASKS
from apieval.errors import UsageError
from apieval.types import LETTERS, Source

JANLI = "\tsentence_A_Ja\tsentence_B_Ja\tentailment_label_Ja\tsplit\n" + "".join(
    f'{at}\t"猫が{at}匹いる\t猫がいる\tentailment\t{"test" if at < 2 else "train"}\n' for at in range(12)
)


def load(task, data=None, **more):
    return BENCHMARKS[task].load(Source(data, **more))


def fingerprint(items):
    """A hash of the samples' inputs and outputs, as llm-jp-eval writes them."""
    digest = hashlib.sha256()
    for item in items:
        question, answer = item.question, item.reference
        if item.gold is not None:
            labels = item.labels or LETTERS
            if not item.inline:
                question += "\n選択肢：" + ",".join(map("{}.{}".format, labels, item.choices))
            answer = labels[item.gold]
        digest.update(f"{question}\x1f{answer}\x1e".encode(errors="replace"))
    return digest.hexdigest()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.fixture
def upstream(tmp_path, monkeypatch):
    """A folder that is served in place of every upstream host."""
    folder = tmp_path / "upstream"
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/{{commit}}/{{path}}"
        monkeypatch.setattr(repositories, "HOSTS", dict.fromkeys(repositories.HOSTS, url))
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        yield folder
        server.shutdown()


@pytest.mark.parametrize("task", [name for name, task in TASKS.items() if task.tried])
def test_real_splits_are_llm_jp_evals(shared, task):
    expected = json.loads((shared / "data/ja/EXPECTED_SPLITS.json").read_text()).get(task, {})
    dataset = load(task, shared / "data/ja")
    assert len(dataset.items) == BENCHMARKS[task].size
    if "test" in expected:
        assert {"n": len(dataset.items), "sha256": fingerprint(dataset.items)} == expected["test"]
    if "first_4_train" in expected:
        assert {fingerprint(pool[:4]) for pool in dataset.examples.values()} == {expected["first_4_train"]}


def test_jmmlu_has_subjects_and_mawps_has_worked_examples(shared):
    anatomy = load("jmmlu", shared / "data/ja/jmmlu/JMMLU", subjects=("Anatomy",))
    assert {item.subject for item in anatomy.items} == set(anatomy.examples) == {"anatomy"}
    assert all(item.reference in item.rationale for item in load("mawps", shared / "data/ja").examples["mawps"])


@pytest.mark.parametrize("where", ["", "janli", "janli/janli.tsv"])
def test_data_is_the_parent_the_folder_or_the_file(tmp_path, where):
    write(tmp_path / "janli/janli.tsv", "\ufeff" + JANLI.replace("\n", "\r\n"))
    dataset = load("janli", tmp_path / where)
    assert [(item.id, item.question, item.reference) for item in dataset.items] == [
        (f"janli/{at}", f'前提："猫が{at}匹いる\n仮説：猫がいる', "entailment") for at in range(2)
    ]
    assert len(dataset.examples["janli"]) == 9
    assert editions.edited(BENCHMARKS["janli"], dataset) == ("janli",)


@pytest.mark.parametrize(
    ("task", "path", "content", "message"),
    [
        ("janli", "other.tsv", "", "does not hold janli.tsv"),
        ("janli", "janli.tsv", JANLI.replace("split", "part"), "janli.tsv is not in .* it has no 'split'"),
        ("janli", "janli.tsv", JANLI.replace("\tentailment\t", "\t含意\t"), "the answer '含意'"),
        ("janli", "janli.tsv", JANLI.encode("cp932"), "can't decode"),
        ("niilc", "NIILC-ECQA2015_dev.xml", "<questions>", "no element found"),
        ("jhumaneval", "jhuman-eval.jsonl.gz", "text", "Not a gzipped file"),
        ("chabsa", "chABSA-dataset.zip", "text", "not a zip file"),
    ],
)
def test_a_wrong_copy_is_refused_by_name(tmp_path, task, path, content, message):
    write(tmp_path / path, content)
    with pytest.raises(UsageError, match=message):
        load(task, tmp_path)


def test_a_copy_without_its_train_file_says_what_that_means(tmp_path):
    write(tmp_path / "valid-v1.1.json", lines([{"sentence1": "あ", "sentence2": "い", "label": "neutral"}]))
    dataset = load("jnli", tmp_path)
    assert not dataset.examples
    assert "--shots 0" in str(dataset.warnings[-1])


def test_a_download_is_pinned_and_kept(upstream):
    with pytest.raises(UsageError, match=r"HTTP 404.*--data"):
        load("janli")
    commit = TASKS["janli"].repository.commit
    served = write(upstream / commit / "janli.tsv", JANLI)
    first = load("janli")
    served.unlink()
    assert load("janli") == first
    assert (first.revision, len(first.items)) == (commit, 2)


def test_chabsa_is_read_from_its_archive(upstream):
    opinions = [{"target": "売上", "polarity": "positive"}] * 2
    report = {"sentences": [{"sentence": "売上が伸びた", "opinions": opinions}, {"sentence": "序", "opinions": []}]}
    with zipfile.ZipFile(write(upstream / "chABSA-dataset.zip", ""), "w") as archive:
        archive.writestr("chABSA-dataset/e1_ann.json", json.dumps(report))
        archive.writestr("__MACOSX/chABSA-dataset/._e1_ann.json", b"\xff")
    assert [item.reference for item in load("chabsa").items] == ["売上 positive\n売上 positive"]


def test_xlsum_is_read_from_its_archive_in_the_hubs_cache_or_unpacked(tmp_path, monkeypatch):
    rows = lines([{"text": "長い記事", "summary": "要点"}]).encode()
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    snapshot = tmp_path / "datasets--csebuetnlp--xlsum/snapshots" / TASKS["xlsum_ja"].repository.commit
    path = snapshot / "data/japanese_XLSum_v2.0.tar.bz2"
    with tarfile.open(write(path, ""), "w:bz2") as archive:
        member = tarfile.TarInfo("./japanese_test.jsonl")
        member.size = len(rows)
        archive.addfile(member, io.BytesIO(rows))
    items = load("xlsum_ja").items
    assert [(item.question, item.reference) for item in items] == [("長い記事", "要点")]
    assert load("xlsum_ja", write(tmp_path / "copy/japanese_test.jsonl", rows).parent).items == items


def test_mbpp_keeps_to_its_test_range(tmp_path, monkeypatch):
    rows = [{"task_id": at, "text_jpn": "一を返す", "test_list": ["assert f() == 1"]} for at in (10, 11, 510, 511)]
    write(tmp_path / "mbpp-ja/data/train.jsonl", lines(rows))
    items = load("mbpp", tmp_path).items
    assert [item.id for item in items] == ["mbpp/11", "mbpp/510"]
    assert (items[0].question, items[0].tests.strip()) == ("一を返す\nassert f() == 1", "assert f() == 1")
    assert load("mbpp", tmp_path / "mbpp-ja").items == items
    monkeypatch.setattr(hub, "download", lambda *_: ([list((tmp_path / "mbpp-ja").rglob("*.*"))], "commit"))
    assert (load("mbpp").items, load("mbpp").revision) == (items, "commit")


def packed(path, members):
    with tarfile.open(write(path, ""), "w:gz") as archive:
        for name, text in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))


def pairs(items):
    return [(item.question, item.reference) for item in items]


def test_kuci_joins_its_morphemes(upstream):
    choices = dict(zip("abcd", ("窓 を 開ける", "傘 を 差す", "泳ぐ", "種 を まく"), strict=True))
    row = {"id": 0, "context": "雨 が 降る ので 、", "label": "b"} | {f"choice_{at}": choices[at] for at in choices}
    for split in ("train", "test"):
        write(upstream / TASKS["kuci"].repository.commit / f"dataset/{split}.jsonl", lines([row]))
    (item,) = load("kuci").items
    assert (item.question, item.choices[item.gold], item.labels) == ("文脈：雨が降るので、", "傘を差す", tuple("0123"))


def test_aio_takes_the_first_answer_and_its_examples_from_dev(upstream):
    for split, count in (("dev", 10), ("test", 1)):
        rows = [{"qid": at, "question": f"{split}の山は？", "answers": ["富士山", "富士"]} for at in range(count)]
        write(upstream / f"data/aio_02/aio_01_{split}.jsonl", lines(rows))
    dataset = load("aio")
    assert pairs(dataset.items) == [("質問：testの山は？", "富士山")]
    assert pairs(dataset.examples["aio"]) == [("質問：devの山は？", "富士山")] * 9


def test_alt_pairs_sentences_by_id_whatever_lines_are_missing(upstream, tmp_path):
    english = [
        "1.1\tOne.",
        '2.2\t"Two,\u2028too.',
        "2.3\tThree.",
        "2.4\tFour.",
        "2.5-1\t" + "x" * 498,
        "2.6\t" + "y" * 497,
    ]
    japanese = ["2.6\t六。", "1.1\t一。", "2.2\t二。\tchecked", "2.4", "2.5-1\t五。", "22.1\t別。"]
    with zipfile.ZipFile(write(upstream / "ALT-Parallel-Corpus-20191206.zip", ""), "w") as archive:
        for name, rows in (("en", english), ("ja", japanese), ("en_tok", ["2.2\tno"])):
            text = "".join(f"SNT.{row}\r\n" for row in rows)
            archive.writestr(f"ALT-Parallel-Corpus-20191206/data_{name}.txt", "\ufeff" + text)
    write(upstream / "URL-train.txt", "URL.1\thttp://example.com/1\n")
    write(upstream / "URL-test.txt", "URL.2\thttp://example.com/2\n")
    dataset = load("alt-e-to-j")
    assert pairs(dataset.items) == [('"Two,\u2028too.', "二。"), ("y" * 497, "六。")]
    assert pairs(dataset.examples["alt-e-to-j"]) == [("One.", "一。")]
    assert pairs(load("alt-j-to-e", upstream).items) == [pair[::-1] for pair in pairs(dataset.items)]
    write(upstream / "data_en.txt", "One.\n")
    with pytest.raises(UsageError, match=r"line 1 of data_en\.txt"):
        load("alt-e-to-j", upstream)


def article(number):
    def sentence(japanese, english):
        drafts = '<e type="trans" ver="1">a draft</e><cmt></cmt><e type="trans" ver="2">another</e>'
        return f'<sen><j>{japanese}</j>{drafts}<e type="check" ver="1">{english}</e></sen>\n'

    opening = sentence(f"寺{number}。", f"Temple {number}&apos;s.") + sentence("茶と菓子。", "Tea & cake.")
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<art><par>{opening}</par><par>{sentence("長" * 500, "Long.")}</par>'
        f"<par>{sentence('未訳。', '')}</par><sec><par>{sentence('節。', 'A section.')}</par></sec></art>"
    )


def test_wikicorpus_has_one_split_however_its_files_are_listed(upstream, tmp_path):
    articles = {
        f"{folder}/{folder}{at:05}.xml": article(f"{folder}{at}") for folder in ("BDS", "HST") for at in range(10)
    }
    packed(upstream / "wiki_corpus_2.01.tar.gz", dict(reversed(articles.items())) | {"kyoto_lexicon.csv": "a,b"})
    dataset = load("wikicorpus-j-to-e")
    assert pairs(dataset.items) == [
        (f"寺{name}。 茶と菓子。", f"Temple {name}'s. Tea & cake.") for name in ("BDS0", "BDS3")
    ]
    examples = pairs(dataset.examples["wikicorpus-j-to-e"])
    assert len(examples) == 16
    assert not set(examples) & set(pairs(dataset.items))
    for name, text in articles.items():
        write(tmp_path / "copy/wiki_corpus_2.01" / name, text)
    assert load("wikicorpus-j-to-e", tmp_path / "copy").items == dataset.items
    write(tmp_path / "copy/wiki_corpus_2.01/BDS/BDS00000.xml", "<art>")
    broken = load("wikicorpus-e-to-j", tmp_path / "copy")
    assert pairs(broken.items) == [pairs(dataset.items)[1][::-1]]
    assert "BDS00000.xml is left out" in broken.warnings[-1]


def test_mmlu_is_the_same_from_the_hub_the_archive_and_the_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    snapshot = tmp_path / "hub/datasets--cais--mmlu/snapshots" / TASKS["mmlu_en"].repository.commit
    members = {}
    for split in ("dev", "test"):
        rows = []
        for subject in ("virology", "anatomy"):
            questions = [f"{split} {subject},\n{at}?" for at in range(2)]
            choices = ["None", "007", "NA", "{x}"]
            rows += [{"question": each, "subject": subject, "choices": choices, "answer": 1} for each in questions]
            text = "".join(f'"{each}",None,007,NA,{{x}},B\n' for each in questions)
            members[f"data/{split}/{subject}_{split}.csv"] = text
        path = write(snapshot / f"all/{split}-00000-of-00001.parquet", "")
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    packed(tmp_path / "packed/data.tar", members)
    for name, text in (members | {"data/test/._anatomy_test.csv": "\0"}).items():
        write(tmp_path / "unpacked" / name, text)
    dataset = load("mmlu_en")
    first = dataset.items[0]
    assert (first.id, first.question, first.choices[first.gold]) == ("anatomy/0", "Question: test anatomy,\n0?", "007")
    assert [example.subject for example in dataset.examples["anatomy"]] == ["anatomy", "virology"] * 2
    for copy in (snapshot, tmp_path / "packed", tmp_path / "unpacked", tmp_path / "unpacked/data/test"):
        local = load("mmlu_en", copy)
        assert (local.items, local.examples) == (dataset.items, dataset.examples)


KNP = """\
# S-ID:wiki00000001-00-01 括弧削除
* 1D
+ 1D <NE:ORGANIZATION:AB>
AB AB AB 名詞 6 組織名 6 * 0 * 0 NIL
は は は 助詞 9 副助詞 2 * 0 * 0 NIL
* -1D
+ -1D <rel type="ガ" target="AB" sid="wiki00000001-00-01" id="0"/>\
<rel type="=" target="AB" sid="wiki00000001-00-01" id="0"/>
店 みせ/てん 店 名詞 6 普通名詞 1 * 0 * 0 NIL
だ だ だ 判定詞 4 * 0 判定詞 25 基本形 2 NIL
。 。 。 特殊 1 句点 1 * 0 * 0 NIL
EOS
# S-ID:wiki00000001-00-02 括弧始:（ 括弧終:） 括弧位置:2
* -1D
+ -1D
略 りゃく 略 名詞 6 普通名詞 1 * 0 * 0 NIL
EOS
"""


@pytest.mark.parametrize(
    ("task", "question", "answer"),
    [
        ("wiki_reading", "ABは店だ。", "えーびーはみせだ。"),
        ("wiki_ner", "AB（略）は店だ。", "AB（組織名）"),
        ("wiki_dependency", "ABは店だ。", "ABは -> 店だ。"),
        ("wiki_pas", "AB（略）は店だ。", "店だ ガ：AB"),
        ("wiki_coreference", "ABは店だ。", "AB 店"),
    ],
)
def test_wikipedia_tasks(tmp_path, task, question, answer):
    write(tmp_path / "knp/wiki0000/wiki00000001.knp", KNP)
    write(tmp_path / "id/test.id", "wiki00000001\n")
    write(tmp_path / "id/train.id", "wiki00000001\nwiki00000002\n")
    dataset = load(task, tmp_path)
    assert [(item.question, item.reference) for item in dataset.items] == [(question, answer)]
    assert len(dataset.examples[task]) == 1


def test_a_missing_extra_is_named_before_any_file_is_read(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "rhoknp", None)
    with pytest.raises(UsageError, match="ja extra"):
        load("wiki_ner", tmp_path)
