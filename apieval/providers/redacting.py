"""Take what we sent in confidence out of a response, without changing what an honest reply says."""

import json
import re
from collections.abc import Iterable, Mapping

from apieval.providers import network
from apieval.providers.faults import classify
from apieval.providers.formats import MALFORMED, ApiFormat
from apieval.redaction import Redactor, is_secret_name

# A shorter value, even a key, could be a word of an honest reply.
DISTINCTIVE = 12
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])\S+")


class ResponseRedactor:
    def __init__(
        self, api_format: ApiFormat, secrets: Iterable[str], headers: Mapping[str, str], model: str = ""
    ) -> None:
        """`secrets` are known to be credentials. Any of `headers`, as the user wrote them, may be."""
        self._api_format = api_format
        self._values = set(secrets)
        credentials = set(self._values)
        for name, value in network.fill_headers(headers).items():
            variables = network.variables_in(headers[name])
            forms = {value, *variables}
            if is_secret_name(name):
                forms.add(value.rpartition(" ")[2])  # the token of "Bearer TOKEN"
                credentials |= forms
            credentials |= {form for form in forms if _RANDOM.fullmatch(form)}
            credentials |= {variable for variable in variables if " " not in variable}
            self._values |= forms
        # Some gateways take the model's name in a header, and replies rightly repeat it.
        self._credentials = {value for value in credentials if len(value) >= DISTINCTIVE and value not in model}
        self.everything, self.credentials = Redactor(self._values), Redactor(self._credentials)

    def clean(self, status: int, text: str) -> str:
        """Blank every credential, and every other value unless that changes the reply or the kind of error."""
        if not self.everything.finds(text):
            return text
        text = self.credentials(text)
        meaning = self._meaning(status, text)
        for value in sorted(self._values - self._credentials, key=len, reverse=True):
            blanked = Redactor([value])(text)
            if blanked != text and self._meaning(status, blanked) == meaning:
                text = blanked
        return text

    def _meaning(self, status: int, text: str) -> object:
        try:
            return self._api_format.decode(json.loads(text))
        except MALFORMED:
            return classify(status, text).kind
