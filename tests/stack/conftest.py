import pytest

from cloudformation import deploy

SUBNETS = {"SubnetIds": "subnet-0a1b2c3d,subnet-4e5f6a7b", "SecurityGroupIds": "sg-0a1b2c3d"}
SECURITY = {
    "PermissionsBoundary": "arn:aws:iam::111122223333:policy/platform/boundary",
    "KmsKeyArn": "arn:aws:kms:us-east-1:111122223333:key/1234abcd-12ab-34cd-56ef-1234567890ab",
    "ExistingCredentialsSecret": "arn:aws:secretsmanager:us-east-1:111122223333:secret:data/lineage-a1B2c3",
    "ExistingAlarmTopic": "arn:aws:sns:us-east-1:111122223333:on-call",
}
OPTIONS = {
    "defaults": {},
    "token": {"SnowflakeAuth": "token"},
    "key-pair": {"SnowflakeAuth": "key-pair"},
    "workload-identity": {"SnowflakeAuth": "workload-identity"},
    "subnets": SUBNETS,
    "existing-ledger": {"ExistingLedger": "restored"},
    "security": SECURITY | {"AlarmEmail": "data@example.com"},
    "everything": SUBNETS
    | {
        "SnowflakeAuth": "workload-identity",
        "SnowflakeUrl": "https://acme-prod.privatelink.snowflakecomputing.com",
        "Concurrency": 4,
        "ConnectorIds": "only_this",
        "ColumnLineage": "true",
        "RefreshAfter": "7d",
        "Prune": "false",
        "EdgeBudget": 900,
        "ColumnEdgeBudget": 300,
        "AlarmEmail": "data@example.com",
        "LogRetentionDays": 7,
        "SourceDbHost": "postgres://db.example.com:5432",
        "SourceDbName": "shop",
        "SnowflakeDatabase": "RAW",
    },
}


@pytest.fixture(params=OPTIONS.values(), ids=OPTIONS)
def options(request):
    return request.param


@pytest.fixture(params=["queued", "inline"])
def mode(request):
    return request.param


@pytest.fixture
def stack(mode, options):
    return deploy(Mode=mode, **options)


@pytest.fixture
def queued(options):
    return deploy(Mode="queued", **options)


@pytest.fixture
def inline(options):
    return deploy(Mode="inline", **options)


@pytest.fixture
def secured(mode):
    return deploy(Mode=mode, **SECURITY)


@pytest.fixture
def customised(mode):
    return deploy(Mode=mode, **OPTIONS["everything"])
