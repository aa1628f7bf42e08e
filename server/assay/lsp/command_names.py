"""The names of the `assay.*` commands, which the server advertises before it imports them."""

COMMANDS = (
    *("start", "accept", "reject", "followUp", "cancel", "resume", "undo", "check", "trust"),
    *("status", "answer", "fix", "tasks", "show", "draft", "comment", "agree"),
    *(
        "transcript",
        "open",
        "doctor",
        "files",
        "verify",
        "agents",
        "allow",
        "install",
        "testModel",
        "rewind",
        "unreject",
    ),
    *("setModel", "skills", "secondOpinion"),
)
