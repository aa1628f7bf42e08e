"""What is learnt from the files of CMake, Maven, Gradle, Ruby, PHP and bun, with nothing run."""

import pytest

from assay.ecosystems.detect import detect
from assay.ecosystems.registry import SECTIONS
from tests.integration.ecosystems.support import read
from tests.support.projects import write

CMAKE = "project(a C)\nadd_library(a a.c)\nadd_test(NAME adds COMMAND adds)\n"
GRADLE = "dependencies {\n  api 'a:b:1'\n}\ntasks.named('test') {\n  maxHeapSize = '1g'\n}\n"
POM = "<project><version>1</version><plugin>maven-surefire-plugin<a/></plugin></project>"


def built_in(folder, options=""):
    return [
        f"cmake -S . -B {folder}{options} && cmake --build {folder} && ctest --test-dir {folder}"
    ]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"CMakeLists.txt": CMAKE, "Makefile": "test:\n\t./demo"}, built_in("build")),
        ({"CMakeLists.txt": CMAKE.encode("utf-16"), "build": "a script"}, built_in("build-assay")),
        (
            {"CMakeLists.txt": f'option(A_TESTS "" OFF)\noption(A_FUZZ_TESTS "")\n{CMAKE}'},
            built_in("build", " -DA_TESTS=ON"),
        ),
        ({"CMakeLists.txt": "project(a)\n# add_test(a)"}, []),
        ({"pom.xml": "", "build.gradle": ""}, ["mvn -B test"]),
        ({"pom.xml": "", "build.gradle.kts": "", "gradlew": ""}, ["sh ./gradlew test"]),
        ({"spec/a_spec.rb": "", "Gemfile": "", "Gemfile.lock": ""}, ["bundle exec rspec"]),
        ({"test/a_test.rb": "", "Rakefile": "Rake::TestTask.new(:unit)"}, ["rake unit"]),
        ({"test/models/a_test.rb": "", "bin/rails": ""}, ["ruby bin/rails test"]),
        ({"phpunit.xml.dist": "", "vendor/bin/phpunit": ""}, ["php vendor/bin/phpunit"]),
        ({"bun.lock": "", "src/a.test.ts": ""}, ["bun test"]),
        ({"bun.lock": "", "node_modules/a/a.test.ts": ""}, []),
    ],
)
def test_the_files_decide_the_checks(root, files, expected):
    assert [check.run for check in detect(write(root, files))] == expected


def test_cmake_builds_where_the_user_does(root):
    cache = f"CMAKE_HOME_DIRECTORY:INTERNAL={root}"
    write(root, {"CMakeLists.txt": CMAKE, "out/build/debug/CMakeCache.txt": cache})
    assert [check.run for check in detect(root)] == built_in("out/build/debug")


@pytest.mark.parametrize(
    ("name", "text", "old", "new", "matters"),
    [
        ("CMakeLists.txt", CMAKE, "a.c", "a.c b.c", False),
        ("CMakeLists.txt", CMAKE, "COMMAND adds", "COMMAND true", True),
        ("CMakeLists.txt", CMAKE, "add_library", "add_definitions(-DNDEBUG)\nadd_library", True),
        ("build.gradle", GRADLE, "  api", "  testImplementation 'c:d:1'\n  api", False),
        ("build.gradle", GRADLE, "maxHeapSize = '1g'", "enableAssertions = false", True),
        ("pom.xml", POM, ">1<", ">2<", False),
        ("pom.xml", POM, "<a/>", "<excludes/>", True),
    ],
)
def test_only_a_part_of_a_build_file_configures_the_tests(name, text, old, new, matters):
    assert (SECTIONS[name](text, ()) != SECTIONS[name](text.replace(old, new), ())) == matters


@pytest.mark.parametrize(
    "line",
    [
        "[ERROR] There are test failures.",
        "[ERROR] Tests run: 2, Failures: 1, Errors: 0, Skipped: 0",
    ],
)
def test_a_failure_that_maven_ignores_and_no_report_holds_is_not_lost(root, line):
    report = b'<testsuite><testcase classname="a.ATest" name="passes"/></testsuite>'
    results = read(root, line, 0, "mvn test", {"target/surefire-reports/TEST-a.ATest.xml": report})
    assert results.tests == {"a.ATest::passes": "passed"}
    assert results.failures and results.left_unrun
