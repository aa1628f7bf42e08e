"""PHP: PHPUnit."""

import json
from collections.abc import Collection

from assay.ecosystems.base.ecosystem import Ecosystem, Guard, picked
from assay.ecosystems.languages.php import phpunit


def _in_composer(text: str, _: Collection[str]) -> object:
    return picked(json.loads(text or "{}"), ["scripts"])


ECOSYSTEM = Ecosystem(
    "php",
    suffixes=(".php",),
    runners=(phpunit.RUNNER,),
    guard=Guard(
        test_files="*TestCase.php *.phpt Tests/",
        configuration="phpunit*.xml phpunit*.xml.dist phpstan*.neon* psalm*.xml",
        sections={"composer.json": _in_composer},
        declares_test=r"\bpublic function (test\w*)",
        imports_framework=r"^use PHPUnit\\",
        calls_runner=r"\bmarkTest(?:Skipped|Incomplete)\(",
        detects_tests=r"PHPUNIT_COMPOSER_INSTALL|\brunningUnitTests\(",
        silences=r"@(?:phpstan-ignore|psalm-suppress)|phpcs:(?:ignore|disable)",
    ),
    order=8,
)
