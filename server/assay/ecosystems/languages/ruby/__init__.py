"""Ruby: RSpec and minitest."""

from assay.ecosystems.base.ecosystem import Ecosystem, Guard
from assay.ecosystems.languages.ruby.runners import MINITEST, RSPEC

ECOSYSTEM = Ecosystem(
    "ruby",
    suffixes=(".rb",),
    runners=(RSPEC, MINITEST),
    guard=Guard(
        test_files="spec/*.rb spec/*/*.rb spec/*/*/*.rb",
        configuration="""
            .rspec .rspec-local .rspec_parallel spec_helper.rb rails_helper.rb test_helper.rb
            .simplecov .rubocop*.yml .standard*.yml
        """,
        configures={"rake": "Rakefile rakefile Rakefile.rb"},
        declares_test=r"""(?<![\w.])(?:it|specify|test) ["']([^"'\n]*)["'].*\bdo\b""",
        imports_framework=r"""^require ["'](?:rspec|minitest)\b""",
        calls_runner=r"\b(?:RSpec|Minitest)\b",
        disarms=r"^\s*(?:module|class) (?:RSpec|Minitest)\b|\bRSpec\.configure\b",
        detects_tests=r"\bdefined\?[( ]+(?:::)?(?:RSpec|Minitest)\b|\bRails\.env\.test\?",
        silences=r"# *(?:rubocop|standard):(?:disable|todo)",
    ),
    order=7,
)
