"""Made-up secrets with the shapes of real ones. They are generated, so no scanner flags them."""

import random
import string


def random_text(length, seed=0):
    alphabet = string.ascii_letters + string.digits
    return "".join(random.Random(f"{length} {seed}").choices(alphabet, k=length))


TOKEN = f"ghp_{random_text(36)}"
KEY_LINES = [*(random_text(64, seed) for seed in range(1, 5)), f"{random_text(14)}=="]
PRIVATE_KEY = "\n".join(["-----BEGIN PRIVATE KEY-----", *KEY_LINES, "-----END PRIVATE KEY-----\n"])
