"""Tokens that are known by how they begin. Most prefixes and lengths are facts from gitleaks' list of rules.

That list is at https://github.com/gitleaks/gitleaks, under the MIT licence.
"""

import re

from inspector.formats.masking.shape import WORD_START, shape

_HEX, _ALNUM, _URL_SAFE, _BASE64 = "[0-9a-fA-F]", "[A-Za-z0-9]", r"[\w=-]", "[A-Za-z0-9+/=]"

# The beginning, what the rest is made of, and its least length.
_TOKENS = {
    "Prefix Inspector": ("pi_[a-z]+_", _HEX, 32),
    "1Password secret key": ("A3-[A-Z0-9]{6}-", "[A-Z0-9-]", 29),
    "1Password service account": ("ops_eyJ", r"[\w+/=-]", 40),
    "Adobe": ("p8e-", _URL_SAFE, 32),
    "age": ("AGE-SECRET-KEY-1", _ALNUM, 58),
    "Airtable": (r"pat[A-Za-z0-9]{14}\.", _HEX, 64),
    "Alibaba": ("LTAI", _ALNUM, 20),
    "Artifactory": ("AKCp|cmVmd", _ALNUM, 59),
    "Atlassian": ("ATATT3", _URL_SAFE, 40),
    "AWS": ("ABIA|ACCA|A3T[A-Z0-9]", "[A-Z2-7]", 16),
    "AWS Bedrock": ("ABSK|bedrock-api-key-", _BASE64, 28),
    "Azure Entra": (r"[\w~.]{3}\dQ~", r"[\w~.-]", 31),
    "Brevo": ("xkeysib-", _URL_SAFE, 64),
    "Clojars": ("CLOJARS_", _ALNUM, 60),
    "Cloudflare origin": (r"v1\.0-[0-9a-f]{24}-", _HEX, 40),
    "Databricks": ("dapi", _HEX, 32),
    "Defined Networking": ("dnkey-", _URL_SAFE, 60),
    "DigitalOcean": ("do[opr]_v1_", _HEX, 64),
    "Docker Hub": ("dckr_[op]at_", _URL_SAFE, 24),
    "Doppler": (r"dp\.(?:pt|ct|sa|st(?:\.[\w-]+)?)\.", _ALNUM, 40),
    "Duffel, Shippo": ("(?:duffel|shippo)_(?:live|test)_", _URL_SAFE, 40),
    "Dynatrace": (r"dt0c01\.[A-Za-z0-9]{24}\.", _ALNUM, 64),
    "EasyPost": ("EZ[AT]K", _ALNUM, 54),
    "Facebook": ("EAA[CM]", _ALNUM, 100),
    "Flutterwave": ("FLWSECK(?:_TEST)?-", _URL_SAFE, 12),
    "Fly.io": ("fo1_|fm1[ar]_|fm2_", r"[\w+/=-]", 43),
    "Frame.io": ("fio-u-", _URL_SAFE, 64),
    "GitLab": ("gl(?:pat|ptt|rt|dt|ft|cbt|imt|oas|soat|ffct|agent)-|GR1348941", r"[\w.-]", 20),
    "Google OAuth": (r"ya29\.|GOCSPX-|1//0", r"[\w.-]", 28),
    "Grafana": ("glc_|glsa_|eyJrIjoi", r"[\w+/=]", 32),
    "Groq, xAI, Perplexity": ("gsk_|xai-|pplx-", _ALNUM, 48),
    "Harness": (r"[ps]at\.[\w-]{22}\.[A-Za-z0-9]{24}\.", _ALNUM, 20),
    "Heroku": ("HRKU-", _URL_SAFE, 36),
    "Hugging Face": ("hf_|api_org_", _ALNUM, 34),
    "Infracost": ("ico-", _ALNUM, 32),
    "LangSmith": ("lsv2_(?:pt|sk)_", r"\w", 32),
    "Linear": ("lin_api_", _ALNUM, 40),
    "Mailchimp": ("[0-9a-f]{32}-us", r"\d", 1),
    "New Relic": ("NR(?:AK|II|JS)-", _URL_SAFE, 19),
    "Notion": ("ntn_|secret_", _ALNUM, 43),
    "npm, Prefect, Replicate": ("npm_|pnu_|r8_", _ALNUM, 36),
    "Octopus": ("API-", "[A-Z0-9]", 26),
    "OpenShift": ("sha256~", _URL_SAFE, 43),
    "PlanetScale": ("pscale_(?:tkn|oauth|pw)_", r"[\w=.-]", 32),
    "Postman": ("PMAK-", _URL_SAFE, 59),
    "Pulumi, Supabase": ("pul-|sbp_", _HEX, 40),
    "PyPI": ("pypi-AgE", _URL_SAFE, 50),
    "ReadMe, RubyGems": ("rdme_|rubygems_", _ALNUM, 48),
    "Scalingo": ("tk-us-", _URL_SAFE, 48),
    "SendGrid": (r"SG\.[\w-]{22}\.", _URL_SAFE, 43),
    "Sentry": ("sntry[su]_", r"[\w+/=]", 64),
    "SettleMint": ("sm_[aps]at_", _ALNUM, 16),
    "Shopify": ("shp(?:at|ca|pa|ss)_", _HEX, 32),
    "Slack": (r"xapp-\d-|xoxo-", _URL_SAFE, 20),
    "Sonar, Sourcegraph": ("sq[apu]_|sgp_", r"\w", 40),
    "Square": ("sq0(?:atp|csp)-", _URL_SAFE, 22),
    "Stripe": ("[rs]k_(?:live|test|prod)_", _ALNUM, 10),
    "Stripe and Svix webhooks": ("whsec_", _BASE64, 16),
    "Telegram": (r"(?:bot)?\d{8,12}:A", _URL_SAFE, 34),
    "Terraform Cloud": (r"[A-Za-z0-9]{14}\.atlasv1\.", _URL_SAFE, 60),
    "Twilio": ("SK", _HEX, 32),
    "Typeform": ("tfp_", r"[\w.=-]", 59),
    "Vault": (r"hv[bs]\.", _URL_SAFE, 24),
    "Yandex": ("AQVN", _URL_SAFE, 35),
}
_ANY_TOKEN = "|".join(f"(?:{start}){rest}{{{least},}}" for start, rest, least in _TOKENS.values()).encode()
_WEBHOOKS = (
    rb"hooks\.slack\.com/(?:services|workflows|triggers)/|discord(?:app)?\.com/api/webhooks/"
    rb"|\.webhook\.office\.com/webhookb2/"
)
# Base64 may spell a short prefix by chance, after one of the two signs in its alphabet.
_IN_BASE64 = re.compile(rb"[+/](?:ABSK|AKCp|AQVN|EAA|EZ|LTAI|1//0)")

TOKEN_SHAPES = (
    shape(rb"(%b)(%b)" % (WORD_START, _ANY_TOKEN), lambda before, token: not _IN_BASE64.match(before + token)),
    shape(rb"(?:%b)([\w/@-]{30,})" % _WEBHOOKS),
    shape(rb"[?&;](?i:sig|signature|x-amz-signature|x-goog-signature)=([\w%+/=-]{24,})"),
)
