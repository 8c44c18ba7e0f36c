"""What `make dist` makes deploys with SAM and with plain CloudFormation, with rules, outside the repository."""

import hashlib
import json
import shutil
import zipfile

import pytest

from account import DIST, STACK, readme_steps

RENAMED = "postgres://store.acme.example:5432"
# CloudFormation takes no larger template in a request, as Terraform's `template_body` sends it.
MAX_TEMPLATE_BYTES = 51_200


@pytest.fixture
def release(tmp_path):
    return shutil.copytree(DIST, tmp_path / "release")


def test_every_file_has_its_checksum():
    listed = {line.split()[1]: line.split()[0] for line in (DIST / "SHA256SUMS").read_text().splitlines()}
    files = [path for path in DIST.iterdir() if path.name != "SHA256SUMS"]
    assert listed == {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def test_sam_deploys_it_with_the_users_rules(account, release):
    rules = account.write("rules.toml", f"connections.store.namespace = '{RENAMED}'\n")
    account.run(f"./fivetran-lineage setup rules lambda.zip --lineage-rules {rules}", cwd=release)
    assert zipfile.ZipFile(release / "lambda.zip").getinfo("bootstrap").external_attr >> 16 & 0o777 == 0o755
    account.run("sam deploy --parameter-overrides SnowflakeAccount=ACME-PROD AlarmEmail=data@example.com", cwd=release)
    account.follow_the_readme(readme_steps()[2])
    account.sync_and_wait("refunds")
    assert account.source_of("refunds") == f"{RENAMED} sampledb.public.refunds", account.logs()


def test_plain_cloudformation_upgrades_it_with_its_rules_and_what_a_security_review_asks(account, release):
    account.run(f"./fivetran-lineage --stack {STACK} setup rules lambda.zip", cwd=release)
    account.client("s3").create_bucket(Bucket="releases")
    account.client("s3").put_object(Bucket="releases", Key="next.zip", Body=(release / "lambda.zip").read_bytes())
    secrets = account.client("secretsmanager")
    credentials = secrets.get_secret_value(SecretId=account.outputs()["CredentialsSecretId"])["SecretString"]
    actions = ["dynamodb:*", "kms:*", "logs:*", "secretsmanager:*", "sqs:*"]
    boundary = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": actions, "Resource": "*"}]}
    policy = account.client("iam").create_policy(PolicyName="boundary", PolicyDocument=json.dumps(boundary))
    parameters = {
        "SnowflakeAccount": "ACME-PROD",
        "CodeBucket": "releases",
        "CodeKey": "next.zip",
        "PermissionsBoundary": policy["Policy"]["Arn"],
        "KmsKeyArn": account.client("kms").create_key()["KeyMetadata"]["Arn"],
        "ExistingCredentialsSecret": secrets.create_secret(Name="ours", SecretString=credentials)["ARN"],
        "ExistingAlarmTopic": account.client("sns").create_topic(Name="ours")["TopicArn"],
    }
    template = (release / "template-s3.yaml").read_text()
    assert len(template.encode()) <= MAX_TEMPLATE_BYTES
    before = account.outputs()

    account.client("cloudformation").update_stack(
        StackName=STACK,
        TemplateBody=template,
        Parameters=[{"ParameterKey": name, "ParameterValue": value} for name, value in parameters.items()],
        Capabilities=["CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"],
    )
    account.wait_until(lambda: not account.stack()["StackStatus"].endswith("IN_PROGRESS"))
    assert account.stack()["StackStatus"] == "UPDATE_COMPLETE"
    assert account.outputs() == before | {
        "CredentialsSecretId": parameters["ExistingCredentialsSecret"],
        "AlarmTopic": parameters["ExistingAlarmTopic"],
    }
    account.sync_and_wait("refunds", "returns")
    assert account.source_of("returns") == f"{RENAMED} sampledb.public.returns", account.logs()
