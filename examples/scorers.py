"""Three scorers for Korean replies. Use one with `--scorer examples/scorers.py:polite`."""

import json
import re


def polite(question, reply):
    """존댓말: every sentence ends in a polite form. Lists and headings, which have no full stop, are passed over."""
    endings = re.findall(r"([가-힣]+)[.?!](?:\s|$)", reply.text)
    return bool(endings) and all(ending.endswith(("니다", "니까", "요", "죠", "시오")) for ending in endings)


def no_chinese(question, reply):
    """No Chinese character that the question does not have."""
    return set(re.findall("[\u4e00-\u9fff]", reply.text)) <= set(question.text)


def valid_json(question, reply):
    """The whole reply is JSON."""
    try:
        json.loads(reply.text)
    except ValueError:
        return False
    return True
