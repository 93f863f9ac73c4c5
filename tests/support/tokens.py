"""Made-up secrets. They are put together here so that no scanner finds one in the source."""

import base64
import random
import string


def noise(length, alphabet=string.ascii_letters + string.digits, seed=0):
    return "".join(random.Random(f"{length} {seed}").choices(alphabet, k=length))


GITHUB = "ghp" + "_" + noise(36)
DEEPSEEK = "sk" + "-" + noise(32, "0123456789abcdef")
AWS_SECRET = noise(19) + "/" + noise(20)
PASSWORD = "Tr0ub4dor-" + noise(9)
"""Of no known format."""

KEY_LINES = base64.encodebytes(random.Random(0).randbytes(1210)).decode().split()
PRIVATE_KEY = "\n".join(
    ["-----BEGIN RSA PRIVATE" + " KEY-----", *KEY_LINES, "-----END RSA PRIVATE" + " KEY-----\n"]
)
