import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodes.common.masking import mask
from nodes.repository.repository import Repository
from tests.support.secrets import BODY, PRIVATE_KEY, TOKENS, leaks


@pytest.mark.parametrize("kind", TOKENS)
def test_a_token_is_masked_and_the_rest_of_the_line_stays(kind):
    assert mask(f"call({TOKENS[kind]}, 3)  # ours") == "call([REDACTED], 3)  # ours"


@pytest.mark.parametrize(
    "line",
    [
        'password = "{}"',
        "DB_PASSWORD={}",
        "export API_TOKEN={}",
        "  - POSTGRES_PASSWORD={}",
        "password: {}",
        '"apiKey": "{}",',
        "'client_secret' => '{}',",
        'secret := "{}"',
        'SECRET_KEY: str = "{}"',
        "aws_secret_access_key = {}",
        "<password>{}</password>",
        "Server=db;User=sa;Password={};",
        "//registry.example.com/:_authToken={}",
        "postgres://shop:{}@db.example.com/shop",
        "https://api.example.com/v1?page=2&api_key={}&x=1",
        "https://api.example.com/v1?key={}",
        "Authorization: Bearer {}",
        "define('DB_PASSWORD', '{}');",
        'os.getenv("API_KEY", "{}")',
        "process.env.JWT_SECRET || '{}'",
        'user.setPassword("{}")',
        '<add key="ApiKey" value="{}"/>',
        "- name: DB_PASSWORD\n  value: {}",
        'SECRET_KEY_PROD = "{}"',
        "mysql -uroot -p{} shop",
        "curl -s -u 'ada:{}' https://example.com",
        "docker login --password {} example.com",
    ],
)
@pytest.mark.parametrize("value", [BODY, "x9Tr4q7Lw2b8Kd3m"])
def test_an_assigned_credential_is_masked(line, value):
    assert mask(line.format(value)) == line.format("[REDACTED]")


@pytest.mark.parametrize("line", ['password = "{}"', "DB_PASSWORD={}", "password: {}", "mysql://root:{}@db/shop"])
def test_a_weak_password_is_masked_too(line):
    assert mask(line.format("hunter22!")) == line.format("[REDACTED]")


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("POSTGRES_PASSWORD: {}", "supersecretpw"),
        ('setPassword("{}")', "x9Kq2mLp7z"),
        ("DB_PASS={}", "hunter2&<more>"),
        ("spring.datasource.password={}", "Swordfish"),
        ("User Id=sa;Password={};", "Pass@word"),
        ("ENV API_TOKEN {}", BODY),
        ("Authorization: Token {}", BODY),
        ('SECRET_KEY = "{}"', f"*(%s{BODY}"),
        ("aws_secret_access_key={}", f"/{BODY}"),
    ],
)
def test_other_shapes_of_credential(line, value):
    assert mask(line.format(value)) == line.format("[REDACTED]")


def test_a_private_key_is_masked_line_for_line():
    assert mask(PRIVATE_KEY).split("\n")[1:3] == ["[REDACTED]", "[REDACTED]"]
    assert not leaks(mask(PRIVATE_KEY.replace("\n", "\\n")))
    assert not leaks(mask(PRIVATE_KEY.rpartition("\n")[0]))


@pytest.mark.parametrize(
    "line",
    [
        "def verify_password(plain_password: str, hashed_password: str) -> bool:",
        "password = form_data.password",
        "user = authenticate(email=email, password=password)",
        "hashed_password = get_password_hash(user_in.password)",
        'password = request.POST["password"]',
        "password: z.string().min(8),",
        "password: Optional[str] = None",
        'if password == "":',
        '"password": "Password",',
        '"reset_password": "Reset your password",',
        'PASSWORD_FIELD = "password"',
        "POSTGRES_PASSWORD=${POSTGRES_PASSWORD}",
        "token: ${{ secrets.GITHUB_TOKEN }}",
        "secret = os.environ.get('SECRET')",
        "postgres://user:${PASSWORD}@db/shop",
        "http://localhost:8000/users/@me",
        'cache_key = "users:list:v2"',
        'token = "IDENTIFIER"',
        "max_tokens: 100000",
        "DB_PASSWORD: ${DB_PASSWORD:?Variable not set}",
        "user.totp_secret = Base32::Key.random",
        '"form.webhook_secret": "Webhook-Geheimnis",',
        'fields = ("password", "username")',
        'check_password("password1", user)',
        '"jsonwebtoken": "^9.0.2-beta.1",',
        'password_hasher = "argon2"',
        "self.password=password",
        "DB_PASSWORD = settings_value",
        "mysql -u root -p shop",
        "docker run mysql --publish -p 3306:3306",
        "Pass --token to sign in.",
        "key: sha256_digest",
        'class="task-list-item-with-checkbox2"',
        "Authorization: Bearer <token>",
        "The password must be at least 8 characters long.",
        "password: password1,",
    ],
)
def test_ordinary_code_that_mentions_a_password_stays_readable(line):
    assert mask(line) == line


PIECES = st.lists(
    st.sampled_from([*TOKENS.values(), PRIVATE_KEY, "password", "=", ":", '"', "\n", " ", "://", "@", "key", "İ", BODY])
    | st.text(max_size=8),
    max_size=12,
)


@given(PIECES)
def test_masking_keeps_the_lines_and_is_stable(pieces):
    text = "".join(pieces)
    masked = mask(text)
    assert masked.count("\n") == text.count("\n")
    assert mask(masked) == masked


@given(st.text(), st.sampled_from(list(TOKENS.values())), st.sampled_from(" \n\"'=(:"), st.text())
def test_a_token_is_masked_in_any_surroundings(before, token, boundary, after):
    assert not leaks(mask(f"{before}{boundary}{token} {after}"))


@pytest.mark.parametrize(
    ("line", "literal"),
    [
        ("password: {}", "TrOub4dor&3xyz"),
        ("  password: {}", "correcthorsebattery"),
        ("SMTP_PASS: {}", "Hunter"),
        ("client_secret: {}", "GOCSPX-abcDEFghiJKL"),
        ('PASSWORD = "{}"', "@dmin2024!"),
        ('db_password = "{}"', "Swordfish"),
        ('passphrase = "{}"', "correct horse battery"),
        ('API_KEY = "{}"', "abcdefghijkl"),
        ("Server=db;Uid=sa;Pwd={};Database=shop", "Swordfish"),
        ("authorization: bearer {}", "abcdefghijklmnop"),
        ("Authorization: Token {}", "9944b09199c62bcf"),
        ("Cookie: sessionid={}", "abcdef123456; theme=dark"),
        ("CREATE USER shop WITH PASSWORD '{}';", "swordfish"),
        ("CREATE USER shop IDENTIFIED BY '{}';", "swordfish"),
        ("redis-server --requirepass {}", "swordfish"),
        ('get(url, auth=("admin", "{}"))', "swordfish"),
        ("postgres://shop:{}@db/shop", "ab/cd+ef"),
    ],
)
def test_a_literal_given_to_a_secrets_name_is_masked_whatever_it_looks_like(line, literal):
    assert mask(line.format(literal)) == line.format("[REDACTED]")


@pytest.mark.parametrize(
    "line",
    [
        "    password: str",
        "    password: SecretStr",
        "  password: userInput,",
        "password = form.cleaned",
        '  "password": "Mot de passe",',
        "'password' => 'Passwort',",
        'PASSWORD_FIELD = "pw"',
        'PASSWORD = "password"',
        "password: ${DB_PASSWORD}",
        "Authorization: Bearer YOUR_TOKEN",
        "http://localhost:8080/users/@me",
        'bypass = "always"',
    ],
)
def test_code_and_labels_stay_readable(line):
    assert mask(line) == line


def test_in_settings_a_plain_word_is_masked_and_in_a_catalogue_it_is_not(git_repo):
    git_repo.write({"config/database.yml": "password: Tiger\n", "config/locales/de.yml": "password: Kennwort\n"})
    repository = Repository(git_repo.path)

    assert repository.read("config/database.yml") == "password: [REDACTED]\n"
    assert repository.read("config/locales/de.yml") == "password: Kennwort\n"


@pytest.mark.parametrize(
    ("sentence", "literal"),
    [
        ("Log in with password: {}", "correcthorsebattery"),
        ("I set `password: {}` and it fails", "correcthorsebattery"),
        ("With password: {} the import stops", "TrOub4dor&3xyz"),
    ],
)
def test_a_secret_in_the_middle_of_a_request_is_masked(sentence, literal):
    assert mask(sentence.format(literal), "request") == sentence.format("[REDACTED]")


@pytest.mark.parametrize(
    "sentence",
    [
        "Reset password: authentication fails afterwards",
        "Give the model a `password: SecretStr`",
        "Wrong password: why?",
    ],
)
def test_a_request_about_passwords_stays_readable(sentence):
    assert mask(sentence, "request") == sentence
