"""Putting the model's question to the user."""

from assay.agent import prompts
from assay.agent.tool import Effect, ToolOutcome, tool
from assay.agent.workbench import Workbench
from assay.task.events import QuestionKind

_CHOOSE = "Choose the likeliest meaning yourself, and say in your summary what you assumed."


@tool(
    Effect.TALKS,
    "Asking: {question}",
    "Ask the user a question and wait for the answer. Only for a choice that is theirs to make and "
    "that the project cannot tell you.",
)
async def ask_user(bench: Workbench, question: str) -> ToolOutcome:
    answer = await bench.ask(QuestionKind.ASK, "The agent has a question.", question)
    if answer is None or not answer.feedback.strip():
        why = "The user gave no answer." if answer else "There is nobody to ask."
        return ToolOutcome(f"{why} {_CHOOSE}", halts=True)
    bench.task.review.instructions += (f"Asked: {question} Answered: {answer.feedback}",)
    return ToolOutcome(prompts.STEERING.format(text=answer.feedback), halts=True)
