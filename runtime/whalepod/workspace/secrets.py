"""Which files hold secrets, judged by name. Source files such as `token.py` are ordinary."""

import os
import re
from collections.abc import Collection, Iterable
from functools import cache

_DATA_FORMATS = ("json", "yaml", "yml", "toml", "ini", "cfg", "conf", "properties", "xml", "txt")

SECRET_GLOBS = (
    ".env*",
    "*.env",
    ".dev.vars*",
    ".flaskenv",
    ".secrets",
    *(f"{stem}.{ending}" for stem in ("secrets", "secrets.*", "*.secrets") for ending in _DATA_FORMATS),
    # Private keys
    "id_rsa*",
    "id_dsa*",
    "id_ecdsa*",
    "id_ed25519*",
    "ssh_host_*_key",
    "*.pem",
    "*.key",
    "*.p8",
    "*.p12",
    "*.pfx",
    "*.ppk",
    "*.jks",
    "*.keystore",
    "*.kdbx",
    ".ssh/**",
    ".gnupg/**",
    # Logins
    ".netrc",
    "_netrc",
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
    "auth.json",
    ".pypirc",
    ".pgpass",
    ".my.cnf",
    ".htpasswd",
    ".git-credentials",
    ".cargo/credentials*",
    ".gem/credentials",
    ".config/gh/hosts.yml",
    # Clouds
    ".aws/**",
    ".azure/**",
    ".config/gcloud/**",
    ".docker/config.json",
    ".dockercfg",
    ".kube/config",
    "kubeconfig",
    "*.kubeconfig",
    ".boto",
    ".s3cfg",
    ".vault-token",
    ".terraformrc",
    "*.tfvars",
    "*.tfvars.json",
    "*.tfstate",
    "*.tfstate.backup",
    "credentials.json",
    ".credentials.json",
    "credentials.yaml",
    "credentials.yml",
    "credentials.tfrc.json",
    "application_default_credentials.json",
    "client_secret*.json",
    "service-account*.json",
    "service_account*.json",
    "serviceaccountkey.json",
    "*-firebase-adminsdk-*.json",
)
"""As in .gitignore, each matches the end of a path, at any depth and in any case. Templates are exempt."""

_TEMPLATE = r"(?:example|sample|template|tmpl|tpl|dist)"
_TEMPLATE_NAME = rf"(?:.*[._-]{_TEMPLATE}(?:\.(?:env|tfvars|json|ya?ml|toml))?|{_TEMPLATE}\.(?:env|tfvars))\Z"
"""Such as `.env.example` and `secrets.sample.yaml`, but not `api.example.com.key`."""


def is_secret(path: str | os.PathLike[str]) -> bool:
    """It does not look at the disk: where a link may be involved, ask about the real path too."""
    parts = [part for part in os.fspath(path).replace("\\", "/").lower().split("/") if part not in ("", ".")]
    by_name, by_folder = _patterns()
    return bool(parts and (by_name.match(parts[-1]) or by_folder.search("/" + "/".join(parts))))


def suspects_among(names: Collection[str]) -> list[str]:
    """Those of a folder's names that `is_secret` could say yes to, unless all in that folder is secret.

    One pass over all of them is twenty times faster than judging each.
    """
    text = f"/{'/'.join(names)}/".lower()
    if "\\" in text:
        return list(names)
    by_start, by_end = _screens()
    found = {*by_start.findall(text), *(name[::-1] for name in by_end.findall(text[::-1]))}
    return [name for name in names if name.lower() in found] if found else []


@cache
def _screens() -> tuple[re.Pattern[str], re.Pattern[str]]:
    """For how a secret's name may start, and how it may end. The second reads backwards."""

    def starting(texts: Iterable[str]) -> re.Pattern[str]:
        return re.compile(f"/((?:{'|'.join(map(re.escape, sorted(set(texts) - {''})))})[^/]*)")

    parts = [glob.rpartition("/")[2].split("*") for glob in SECRET_GLOBS]
    return starting(each[0] for each in parts), starting(each[-1][::-1] for each in parts if not each[0])


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    def any_of(globs: Iterable[str]) -> str:
        return "|".join(re.escape(glob).replace(r"\*\*", ".+").replace(r"\*", "[^/]*") for glob in globs)

    # One wildcard for all that start with one is several times faster, and every file's name is asked about.
    endings = any_of(glob[1:] for glob in SECRET_GLOBS if glob.startswith("*"))
    names = any_of(glob for glob in SECRET_GLOBS if "/" not in glob and not glob.startswith("*"))
    paths = any_of(glob for glob in SECRET_GLOBS if "/" in glob)
    return (
        re.compile(rf"(?=(?:{names}|.*(?:{endings}))\Z)(?!{_TEMPLATE_NAME})", re.DOTALL),
        re.compile(rf"/(?:{paths})\Z", re.DOTALL),
    )
