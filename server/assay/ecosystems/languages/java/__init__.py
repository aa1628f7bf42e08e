"""Java and Kotlin: Maven and Gradle, whose results are read from their JUnit reports."""

from assay.ecosystems.base.ecosystem import Ecosystem, Guard
from assay.ecosystems.languages.java import gradle, maven
from assay.ecosystems.languages.java.reports import java_cause

ECOSYSTEM = Ecosystem(
    "java",
    suffixes=(".java", ".kt"),
    runners=(gradle.RUNNER, maven.RUNNER),
    guard=Guard(
        test_files="""
            *Test.java *Tests.java *IT.java *Test.kt *Tests.kt testFixtures/ androidTest/
            integrationTest/ functionalTest/ commonTest/ jvmTest/
        """,
        configuration="""
            .mvn/ mvnw mvnw.cmd gradlew gradlew.bat junit-platform.properties testng*.xml
        """,
        sections={
            "pom.xml": maven.test_settings,
            **dict.fromkeys(gradle.SCRIPTS, gradle.test_settings),
        },
        declares_test=r"@(?:Parameterized)?Test\b[^{]{0,300}?\b(?:void|fun) (\w+)\(",
        imports_framework=r"^import (?:static )?org\.(?:junit|testng)\.",
        calls_runner=r"\bAssum(?:e|ptions)\b|\bTestAbortedException\b",
        detects_tests=r'"(?:org\.junit\.|org\.gradle\.test\.worker|surefire\.)',
    ),
    cause=java_cause,
    order=6,
)
