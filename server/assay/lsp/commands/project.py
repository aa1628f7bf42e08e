"""The commands about a project: its checks, its set-up and its files."""

import asyncio

from assay.context.skills import find_skills
from assay.core.text import one_line
from assay.engine.checking.doctor import agents, check_model, check_setup
from assay.engine.checking.own_changes import VerifyRequest
from assay.engine.project import describe_checks
from assay.engine.reports.result import change_result
from assay.engine.review.allowing import allow
from assay.lsp.arguments import Texts
from assay.lsp.commands.context import CommandContext
from assay.lsp.positions import Json
from assay.verdicts.requirements import Requirements


class ProjectCommands(CommandContext):
    async def check(self, task: str | None = None, uri: str | None = None) -> None:
        named = self._engine.attend(self._task(task, uri)) if task else None
        self._engine.check(named.root if named else self._root(uri))

    async def verify(
        self,
        base: str | None = None,
        uri: str | None = None,
        targets: Texts = (),
        allow_test_changes: bool = False,
    ) -> Json:
        root = self._engine.project(self._root(uri)).root
        requirements = Requirements(targets=targets, allow_test_changes=allow_test_changes)
        request = VerifyRequest((base or "").strip() or "HEAD", requirements=requirements)
        change = await self._engine.live_checks[root].verify(request)
        if not self._client.is_quiet:
            verdict = change.verdict
            self._client.say(f"{verdict.status.words}. {one_line(verdict.reason, 300)}")
        found = (await asyncio.to_thread(change_result, change)).as_dict()
        return found | {"needs_agreement": change.needs_agreement}

    async def fix(self, uri: str | None = None) -> Json:
        return {"task": self._engine.fix(self._root(uri)).id}

    async def trust(self, uri: str | None = None) -> Json:
        project = self._engine.project(self._root(uri))
        settings = (await project.settings()).settings
        project.trust(checks := (*settings.checks, *await project.others_to_trust(settings)))
        commands = describe_checks(checks)
        said = f"Trusted: {'; '.join(commands)}" if commands else "There are no checks to trust."
        self._client.say(said)
        return {"commands": commands}

    async def allow(
        self, check: str, value: str | None = None, task: str | None = None, uri: str | None = None
    ) -> None:
        if task:
            said = await self._engine.attend(self._task(task, uri)).allow(check, value)
        else:
            project = self._engine.project(self._root(uri))
            live = self._engine.live_checks[project.root]
            said = await allow(project, live.tracked.verdict, check, value)
            live.start()
        self._client.say(said)

    async def status(self, task: str | None = None, uri: str | None = None) -> Json:
        await self._engine.refresh()
        await self._state.roots.read()
        return self._state.now()

    async def doctor(self, uri: str | None = None, request: bool = False) -> list[Json]:
        root = self._root(uri)
        return [
            {"subject": subject, "ok": ok, **self._client.problem(text, remedies, root)}
            async for subject, ok, text, remedies in check_setup(
                self._engine.project(root), request
            )
        ]

    async def test_model(self, uri: str | None = None) -> Json:
        project = self._engine.project(self._root(uri))
        found = await check_model((await project.settings(needs_checks=False)).settings, True)
        for handle in self._engine.handles:
            if found.ok and handle.root == project.root:
                handle.model_answers()
        return {"ok": found.ok, **self._client.problem(found.text, found.remedies, project.root)}

    async def agents(self) -> list[Json]:
        return await asyncio.to_thread(agents)

    async def files(self, uri: str | None = None) -> Json:
        project = self._engine.project(self._root(uri))
        secrets = await project.known_secrets((await project.settings()).settings)
        listed = await project.workspace.files()
        files = await asyncio.to_thread(lambda: [f for f in listed if not secrets.hides(f)])
        return {"root": self._documents.uri_of(project.root), "files": files}

    async def skills(self, uri: str | None = None) -> list[Json]:
        project, uri_of = self._engine.project(self._root(uri)), self._documents.uri_of
        secrets = project.secrets((await project.settings(needs_checks=False)).settings)
        return [
            {"name": s.name, "description": s.description, "hint": s.hint, "uri": uri_of(s.file)}
            for s in await asyncio.to_thread(find_skills, project.root, secrets.hides)
            if s.for_user
        ]
