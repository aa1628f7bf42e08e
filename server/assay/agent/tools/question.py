"""Putting the model's question to the user."""

from assay.agent import prompts
from assay.agent.tools.tool import Arguments, Done, Effect, Tool
from assay.agent.workbench import Workbench
from assay.task.events import QuestionKind

_CHOOSE = "Choose the likeliest meaning yourself, and say in your summary what you assumed."


class AskUser(Arguments):
    question: str


async def _ask_user(bench: Workbench, call: AskUser) -> Done:
    answer = await bench.ask(QuestionKind.ASK, "The agent has a question.", call.question)
    if answer is None or not answer.feedback.strip():
        why = "The user gave no answer." if answer else "There is nobody to ask."
        return Done(f"{why} {_CHOOSE}", halts=True)
    bench.task.instructions += (f"Asked: {call.question} Answered: {answer.feedback}",)
    return Done(prompts.STEERING.format(text=answer.feedback), halts=True)


ASK_USER = Tool(
    "ask_user",
    "Ask the user a question and wait for the answer. Only for a choice that is theirs to make and "
    "that the project cannot tell you.",
    AskUser,
    _ask_user,
    Effect.TALKS,
    "Asking: {question}",
)
