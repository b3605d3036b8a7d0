import pytest

from studio.runtime.config import LLMConfig
from studio.runtime.models import complete
from studio.runtime.testing import ScriptedJudge

ASKED = [{"role": "user", "content": "Reply in JSON."}]
HINT = {"type": "json_object"}


@pytest.mark.parametrize(
    ("formats", "sent"), [(["json_object"], [HINT, HINT]), ([], [HINT, None, None])]
)
async def test_a_hint_is_sent_until_the_endpoint_has_refused_it(formats, sent):
    with ScriptedJudge("{}", formats=formats) as model:
        for _ in range(2):
            assert (await complete(model.config(), ASKED, response_format=HINT)).text == "{}"
    assert [each.body.get("response_format") for each in model.requests] == sent


async def test_a_hint_needs_a_type_and_no_schema_beside_it():
    with pytest.raises(TypeError, match="a mapping with a type"):
        await complete(LLMConfig(), ASKED, response_format="json_object")
    with pytest.raises(ValueError, match="not both"):
        await complete(LLMConfig(), ASKED, response_format=HINT, json_schema={"name": "a"})
