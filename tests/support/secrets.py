"""Made-up secrets in the forms that logs and names have. They are put together here, so that no scanner finds one."""

import string

LETTERS = string.ascii_letters + string.digits

ARGUMENTS = (
    "['false', '--user', 'ci', '--password', '{}']",
    "('deploy', '--api-token', '{}', '--yes')",
    '["tool", "--client-secret", "{}"]',
    "[b'tool', b'--password', b'{}']",
    r"[\'tool\', \'--db-password\', \'{}\']",
    "['tool', '--token={}']",
    "['curl', '-u', 'ci:{}', 'https://example.org']",
    "['docker', 'login', '-u', 'ci', '-p', '{}']",
    "[tool, --password, {}, --yes]",
    "tool --password {} --yes",
    "tool --password 'two words {}' --yes",
    "'tool' '--password' '{}'",
    "tool -password {}",
    "tool --token={}",
    "tool --api-key {}",
    "tool -u ci:{}",
    "curl -sSu ci:{} https://example.org",
    "http --auth ci:{} example.org",
    "mysql -h db -p{} shop",
    "sshpass -p {} ssh host",
    "redis-cli -h db -a {} ping",
    "openssl rsa -passin pass:{} -in key.pem",
    "keytool -storepass {} -list",
    "mvn -Ddb.password={} test",
    "aws configure set aws_secret_access_key {}",
    "--password-{}",
)
VALUES = (
    "password={}",
    "password: {}",
    "pw = '{}'",
    "DB_PASS={}",
    "token={}",
    "SECRET_KEY_BASE={}",
    "{{'user': 'ci', 'password': '{}'}}",
    '{{"X-Api-Key": "{}"}}',
    "{{'--password': '{}'}}",
    "[('user', 'ci'), ('password', '{}')]",
    "Login(user='ci', passphrase='{}')",
    "auth=('ci', '{}')",
    "HTTPBasicAuth('ci', '{}')",
    "Server=db;Uid=ci;Pwd={};",
    "<password>{}</password>",
    "Authorization: Bearer {}",
    "('Authorization', 'Basic {}')",
)
LINKS = (
    "https://ci:{}@ci.example.org/job/7",
    "https://ci@example.org:{}@ci.example.org/job/7",
    "postgresql://ci:a/{}@db/shop",
    "https://ci.example.org/job/7?token={}",
    "https://ci.example.org/job/7?page=2&private_token={}&tab=log",
    "https://ci.example.org/job/7#access_token={}",
    "https://ci.example.org/job/7;jsessionid={}",
    "https://logs.example.org/7.txt?sv=2020&sig={}&se=2030",
    "https://logs.example.org/7.txt?X-Amz-Expires=60&X-Amz-Signature={}",
)
FORMS = (*ARGUMENTS, *VALUES, *LINKS)


def password(random):
    return "".join(random.choices(LETTERS, k=random.randint(6, 12))) + "7q"


def token(random):
    prefix = random.choice(["ghp", "hf", "npm", "github_pat"])
    return f"{prefix}_{long_secret(random)}"


def long_secret(random):
    """One whose tag is quick to make."""
    digits, letters = random.sample(string.digits, 9), random.sample(string.ascii_letters, 27)
    return "".join(digit + "".join(letters[3 * at : 3 * at + 3]) for at, digit in enumerate(digits))


def as_revision_0002(history):
    with history.database.writing() as connection:
        connection.exec_driver_sql("ALTER TABLE job DROP COLUMN workflow")
        connection.exec_driver_sql("UPDATE flakewarden_version SET version_num = '0002'")
