AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: fivetran-lineage puts the true source of every Fivetran-loaded table into Snowflake's lineage graph

Metadata:
  AWS::CloudFormation::Interface:
    ParameterGroups:
      - Label: {default: Snowflake}
        Parameters: [SnowflakeAccount, SnowflakeAuth, SnowflakeUrl, Concurrency]
      - Label: {default: Lineage}
        Parameters: [ConnectorIds, ColumnLineage, RefreshAfter, Prune, EdgeBudget, ColumnEdgeBudget]
      - Label: {default: Operation}
        Parameters: [Mode, AlarmEmail, LogRetentionDays, SubnetIds, SecurityGroupIds, ExistingLedger]
      - Label: {default: Security}
        Parameters: [PermissionsBoundary, KmsKeyArn, ExistingCredentialsSecret, ExistingAlarmTopic]
      - Label: {default: Moving from the Python handler}
        Parameters: [SourceDbHost, SourceDbName, SnowflakeDatabase]

Parameters:
  SnowflakeAccount:
    Type: String
    Description: The account as ORG-ACCOUNT, or its URL. A locator does not work.
    MinLength: 3
  SnowflakeAuth:
    Type: String
    Description: How to sign in. auto is key-pair if the credentials secret holds a key, else token.
    AllowedValues: [auto, token, key-pair, workload-identity]
    Default: auto
  SnowflakeUrl:
    Type: String
    Description: Snowflake's base URL, where it does not follow from the account (PrivateLink).
    AllowedPattern: (https://\S+)?
    ConstraintDescription: must be empty or an https:// URL
    Default: ""
  Concurrency:
    Type: Number
    Description: Most Snowflake requests that one run has in flight.
    MinValue: 1
    MaxValue: 128
    Default: 16

  ConnectorIds:
    Type: String
    Description: Only these Fivetran connection ids, separated by commas. Empty means all.
    Default: ""
  ColumnLineage:
    Type: String
    Description: Also send column mappings. Reading them spends Fivetran's source quota.
    AllowedValues: ["true", "false"]
    Default: "false"
  RefreshAfter:
    Type: String
    Description: An unchanged edge is sent again after this long; 0 sends it at every sync. Queued mode only.
    AllowedPattern: 0|[0-9]+[smhd]
    ConstraintDescription: must be 0 or a duration such as 90s, 15m, 24h or 7d
    Default: 24h
  Prune:
    Type: String
    Description: Remove stale edges. Queued mode only.
    AllowedValues: ["true", "false"]
    Default: "true"
  EdgeBudget:
    Type: Number
    Description: Most edges that this stack keeps in Snowflake, which allows 20,000 an account from all producers.
    MinValue: 1
    Default: 18000
  ColumnEdgeBudget:
    Type: Number
    Description: How much of the edge budget column edges may take.
    MinValue: 0
    Default: 10000

  Mode:
    Type: String
    Description: >-
      queued answers Fivetran at once and publishes from a worker with a ledger. inline is one function that sends
      every edge inside the request and never removes one.
    AllowedValues: [queued, inline]
    Default: queued
  AlarmEmail:
    Type: String
    Description: The address that gets the alarms, once it has confirmed. Until somebody is subscribed, doctor fails.
    AllowedPattern: ([^@\s]+@[^@\s]+)?
    ConstraintDescription: must be empty or one e-mail address
    Default: ""
  LogRetentionDays:
    Type: Number
    Description: How long logs are kept.
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653]
    Default: 30
  SubnetIds:
    Type: String
    Description: >-
      Private subnets with a NAT gateway, separated by commas. They give the function that publishes a fixed address
      for a Snowflake network policy.
    AllowedPattern: (subnet-[0-9a-f]+(,subnet-[0-9a-f]+)*)?
    ConstraintDescription: must be empty, or subnet ids separated by commas with no spaces
    Default: ""
  SecurityGroupIds:
    Type: String
    Description: Security groups for those subnets, separated by commas. They must allow outbound HTTPS.
    AllowedPattern: (sg-[0-9a-f]+(,sg-[0-9a-f]+)*)?
    ConstraintDescription: must be empty, or security group ids separated by commas with no spaces
    Default: ""
  ExistingLedger:
    Type: String
    Description: The name of a restored ledger table, or of one that an earlier stack left. Empty creates a table.
    AllowedPattern: ([A-Za-z0-9_.-]{3,255})?
    ConstraintDescription: must be empty or a DynamoDB table's name
    Default: ""

  PermissionsBoundary:
    Type: String
    Description: The ARN of a managed policy to set as the permissions boundary of the stack's roles.
    AllowedPattern: (arn:[a-z-]+:iam::\w+:policy/\S+)?
    ConstraintDescription: must be empty or the ARN of an IAM policy
    Default: ""
  KmsKeyArn:
    Type: String
    Description: >-
      The ARN of your own KMS key for the secrets, the queues, the ledger and the logs. Its key policy must admit
      CloudWatch Logs.
    AllowedPattern: (arn:[a-z-]+:kms:[a-z0-9-]+:\d{12}:key/[\w-]+)?
    ConstraintDescription: must be empty or the ARN of a KMS key, not an alias
    Default: ""
  ExistingCredentialsSecret:
    Type: String
    Description: The full ARN of your own secret with Fivetran's and Snowflake's credentials. Empty creates a secret.
    AllowedPattern: (arn:[a-z-]+:secretsmanager:[a-z0-9-]+:\d{12}:secret:[\w/+=.@-]+-\w{6})?
    ConstraintDescription: must be empty or a secret's full ARN, which ends in a hyphen and six characters
    Default: ""
  ExistingAlarmTopic:
    Type: String
    Description: The ARN of your own SNS topic for the alarms. Empty creates a topic.
    AllowedPattern: (arn:[a-z-]+:sns:[a-z0-9-]+:\d{12}:[\w-]+)?
    ConstraintDescription: must be empty or the ARN of a standard SNS topic
    Default: ""

  SourceDbHost:
    Type: String
    Description: The source namespace, exactly as the Python handler had it. Needs exactly one connection id.
    Default: ""
  SourceDbName:
    Type: String
    Description: The first part of every source name, as the Python handler had it. Needs exactly one connection id.
    Default: ""
  SnowflakeDatabase:
    Type: String
    Description: The target database, as the Python handler had it. Needs exactly one connection id.
    Default: ""

Rules:
  SubnetsNeedSecurityGroups:
    RuleCondition: !Not [!Equals [!Ref SubnetIds, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref SecurityGroupIds, ""]]
        AssertDescription: SubnetIds needs SecurityGroupIds too.
  SecurityGroupsNeedSubnets:
    RuleCondition: !Not [!Equals [!Ref SecurityGroupIds, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref SubnetIds, ""]]
        AssertDescription: SecurityGroupIds needs SubnetIds too.
  OverridesNeedAConnection:
    RuleCondition: !Equals [!Ref ConnectorIds, ""]
    Assertions:
      - Assert: !And [!Equals [!Ref SourceDbHost, ""], !Equals [!Ref SourceDbName, ""]]
        AssertDescription: SourceDbHost and SourceDbName need exactly one id in ConnectorIds.
      - Assert: !Equals [!Ref SnowflakeDatabase, ""]
        AssertDescription: >-
          SnowflakeDatabase needs exactly one id in ConnectorIds. For more, clear it, and write database = "NAME" under
          [groups.ID] in the rules.

Conditions:
  Queued: !Equals [!Ref Mode, queued]
  Inline: !Not [!Condition Queued]
  CreatesLedger: !Equals [!Ref ExistingLedger, ""]
  CreatesCredentialsSecret: !Equals [!Ref ExistingCredentialsSecret, ""]
  CreatesAlarmTopic: !Equals [!Ref ExistingAlarmTopic, ""]
  HasPermissionsBoundary: !Not [!Equals [!Ref PermissionsBoundary, ""]]
  HasKmsKey: !Not [!Equals [!Ref KmsKeyArn, ""]]
  AutomaticAuth: !Equals [!Ref SnowflakeAuth, auto]
  WorkloadIdentity: !Equals [!Ref SnowflakeAuth, workload-identity]
  InSubnets: !And [!Not [!Equals [!Ref SubnetIds, ""]], !Not [!Equals [!Ref SecurityGroupIds, ""]]]
  InlineInSubnets: !And [!Condition Inline, !Condition InSubnets]
  DatabaseForSeveralConnections: !And
    - !Not [!Equals [!Ref SnowflakeDatabase, ""]]
    - !Not [!Equals [!Ref ConnectorIds, !Select [0, !Split [",", !Ref ConnectorIds]]]]
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]

Globals:
  Function:
    # No such folder exists. `sam build` puts the package here, and without a build `sam deploy` stops with this name.
    CodeUri: run-sam-build-first
    Runtime: provided.al2023
    Architectures: [x86_64]
    Environment:
      Variables:
        # A rule cannot count the ids. No such export exists, so CloudFormation stops with its name.
        CONNECTOR_ID: !If
          - DatabaseForSeveralConnections
          - !ImportValue SnowflakeDatabase-needs-exactly-one-id-in-ConnectorIds:clear-it-and-write-database-under-groups-ID-in-the-rules
          - !Ref ConnectorIds
        LINEAGE_RULES: rules.toml

Resources:
  # ---- Secrets and encryption ----

  # A change to GenerateSecretString would replace the value, so it depends on no parameter.
  WebhookSecret:
    Type: AWS::SecretsManager::Secret
    Properties:
      Description: The key with which Fivetran signs its webhooks
      KmsKeyId: !If [HasKmsKey, !Ref KmsKeyArn, !Ref AWS::NoValue]
      GenerateSecretString:
        PasswordLength: 48
        ExcludePunctuation: true

  # It gets no value here, so an update has nothing to overwrite and no placeholder can pass for a credential.
  CredentialsSecret:
    Type: AWS::SecretsManager::Secret
    Condition: CreatesCredentialsSecret
    Properties:
      Description: Fivetran and Snowflake credentials, stored by fivetran-lineage setup secrets
      KmsKeyId: !If [HasKmsKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  # The roles can use the key only through these services, and so only on what their other grants name.
  KmsKeyPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasKmsKey
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [kms:Decrypt, kms:GenerateDataKey]
            Resource: !Ref KmsKeyArn
            Condition:
              StringEquals:
                kms:ViaService:
                  - !Sub dynamodb.${AWS::Region}.amazonaws.com
                  - !Sub logs.${AWS::Region}.amazonaws.com
                  - !Sub secretsmanager.${AWS::Region}.amazonaws.com
                  - !Sub sqs.${AWS::Region}.amazonaws.com

  # ---- The webhook ----

  Api:
    Type: AWS::Serverless::HttpApi
    Properties:
      # The URL is public. The burst takes many syncs ending at once; the rate bounds what a stranger can cost.
      DefaultRouteSettings:
        ThrottlingBurstLimit: 200
        ThrottlingRateLimit: 25
      # Fivetran cannot sign with IAM, so the function checks each request's HMAC. Unless the template says what it
      # wants here, `sam deploy --guided` takes the route for an oversight and aborts.
      Auth:
        EnableIamAuthorizer: false
      # The log holds no header and no body.
      AccessLogSettings:
        DestinationArn: !GetAtt ApiLogs.Arn
        Format: >-
          {"requestId": "$context.requestId", "time": "$context.requestTime", "sourceIp": "$context.identity.sourceIp",
          "route": "$context.routeKey", "status": "$context.status", "latencyMs": "$context.responseLatency",
          "error": "$context.error.responseType"}

  # Under /aws/vendedlogs, the group takes no room in the account's resource policy for log delivery.
  ApiLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/vendedlogs/${AWS::StackName}-api
      RetentionInDays: !Ref LogRetentionDays
      KmsKeyId: !If [HasKmsKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  WebhookFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: makefile
      ContextPath: packaging
      WorkingDirectory: .
    Properties:
      Description: Verifies Fivetran's webhooks
      Handler: webhook
      Role: !GetAtt WebhookRole.Arn
      MemorySize: !If [Queued, 256, 512]
      # Fivetran waits 10 s. Inline work is worth finishing after that, up to API Gateway's 30 s.
      Timeout: !If [Queued, 10, 29]
      LoggingConfig:
        LogGroup: !Ref WebhookLogs
      VpcConfig: !If
        - InlineInSubnets
        - SubnetIds: !Split [",", !Ref SubnetIds]
          SecurityGroupIds: !Split [",", !Ref SecurityGroupIds]
        - !Ref AWS::NoValue
      Environment:
        Variables:
          WEBHOOK_SECRET_ID: !Ref WebhookSecret
          QUEUE_URL: !If [Queued, !Ref Queue, !Ref AWS::NoValue]
          CREDENTIALS_SECRET_ID: !If
            - Inline
            - !If [CreatesCredentialsSecret, !Ref CredentialsSecret, !Ref ExistingCredentialsSecret]
            - !Ref AWS::NoValue
          SNOWFLAKE_ACCOUNT: !If [Inline, !Ref SnowflakeAccount, !Ref AWS::NoValue]
          SNOWFLAKE_AUTH: !If [Inline, !If [AutomaticAuth, "", !Ref SnowflakeAuth], !Ref AWS::NoValue]
          SNOWFLAKE_URL: !If [Inline, !Ref SnowflakeUrl, !Ref AWS::NoValue]
          CONCURRENCY: !If [Inline, !Ref Concurrency, !Ref AWS::NoValue]
          COLUMN_LINEAGE: !If [Inline, !Ref ColumnLineage, !Ref AWS::NoValue]
          EDGE_BUDGET: !If [Inline, !Ref EdgeBudget, !Ref AWS::NoValue]
          COLUMN_EDGE_BUDGET: !If [Inline, !Ref ColumnEdgeBudget, !Ref AWS::NoValue]
          SOURCE_DB_HOST: !If [Inline, !Ref SourceDbHost, !Ref AWS::NoValue]
          SOURCE_DB_NAME: !If [Inline, !Ref SourceDbName, !Ref AWS::NoValue]
          SNOWFLAKE_DATABASE: !If [Inline, !Ref SnowflakeDatabase, !Ref AWS::NoValue]
      Events:
        Fivetran:
          Type: HttpApi
          Properties:
            ApiId: !Ref Api
            Method: POST
            Path: /webhook

  WebhookLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-webhook
      RetentionInDays: !Ref LogRetentionDays
      KmsKeyId: !If [HasKmsKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  WebhookRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      PermissionsBoundary: !If [HasPermissionsBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      ManagedPolicyArns:
        - !If [Inline, !Ref PublisherPolicy, !Ref AWS::NoValue]
        - !If [HasKmsKey, !Ref KmsKeyPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: webhook
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt WebhookLogs.Arn
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !GetAtt WebhookSecret.Id
              - !If
                - Queued
                - Effect: Allow
                  Action: sqs:SendMessage
                  Resource: !GetAtt Queue.Arn
                - !Ref AWS::NoValue

  # ---- Publishing: the worker, or in inline mode the webhook ----

  PublisherPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: What the function that publishes lineage needs to reach Fivetran and Snowflake
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: secretsmanager:GetSecretValue
            Resource: !If [CreatesCredentialsSecret, !GetAtt CredentialsSecret.Id, !Ref ExistingCredentialsSecret]
          - !If
            - WorkloadIdentity
            - Effect: Allow
              Action: sts:GetWebIdentityToken
              Resource: "*"
              Condition:
                ForAllValues:StringEquals:
                  sts:IdentityTokenAudience: snowflakecomputing.com
                # ForAllValues alone is also true of a request with no audience.
                "Null":
                  sts:IdentityTokenAudience: "false"
            - !Ref AWS::NoValue
          # Lambda makes the network interfaces with this role, and needs these on every resource.
          - !If
            - InSubnets
            - Effect: Allow
              Action:
                - ec2:AssignPrivateIpAddresses
                - ec2:CreateNetworkInterface
                - ec2:DescribeSubnets
                - ec2:UnassignPrivateIpAddresses
              Resource: "*"
            - !Ref AWS::NoValue
          # Lambda deletes the interfaces well after SubnetIds is cleared, so this grant cannot depend on it.
          - Effect: Allow
            Action: [ec2:DeleteNetworkInterface, ec2:DescribeNetworkInterfaces]
            Resource: "*"
          # Only calls from a function's own code carry this key, so the code cannot use the two grants above.
          - Effect: Deny
            Action: ec2:*
            Resource: "*"
            Condition:
              ArnLike:
                lambda:SourceFunctionArn: !Sub arn:${AWS::Partition}:lambda:*:*:function:*

  WorkerFunction:
    Type: AWS::Serverless::Function
    Condition: Queued
    Metadata:
      BuildMethod: makefile
      ContextPath: packaging
      WorkingDirectory: .
    Properties:
      Description: Publishes each Fivetran connection's lineage to Snowflake
      Handler: worker
      Role: !GetAtt WorkerRole.Arn
      MemorySize: 512
      Timeout: 300
      LoggingConfig:
        LogGroup: !Ref WorkerLogs
      VpcConfig: !If
        - InSubnets
        - SubnetIds: !Split [",", !Ref SubnetIds]
          SecurityGroupIds: !Split [",", !Ref SecurityGroupIds]
        - !Ref AWS::NoValue
      Environment:
        Variables:
          QUEUE_URL: !Ref Queue
          LEDGER_TABLE: !If [CreatesLedger, !Ref Ledger, !Ref ExistingLedger]
          REFRESH_AFTER: !Ref RefreshAfter
          PRUNE: !Ref Prune
          CREDENTIALS_SECRET_ID: !If [CreatesCredentialsSecret, !Ref CredentialsSecret, !Ref ExistingCredentialsSecret]
          SNOWFLAKE_ACCOUNT: !Ref SnowflakeAccount
          SNOWFLAKE_AUTH: !If [AutomaticAuth, "", !Ref SnowflakeAuth]
          SNOWFLAKE_URL: !Ref SnowflakeUrl
          CONCURRENCY: !Ref Concurrency
          COLUMN_LINEAGE: !Ref ColumnLineage
          EDGE_BUDGET: !Ref EdgeBudget
          COLUMN_EDGE_BUDGET: !Ref ColumnEdgeBudget
          SOURCE_DB_HOST: !Ref SourceDbHost
          SOURCE_DB_NAME: !Ref SourceDbName
          SNOWFLAKE_DATABASE: !Ref SnowflakeDatabase
      Events:
        Messages:
          Type: SQS
          Properties:
            Queue: !GetAtt Queue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            # Reserved concurrency would do too, but a new account has none to spare.
            ScalingConfig:
              MaximumConcurrency: 5
        Schedule:
          Type: Schedule
          Properties:
            Description: Queues every connection, so that a lost webhook or a recreated table is caught
            Schedule: rate(6 hours)

  WorkerLogs:
    Type: AWS::Logs::LogGroup
    Condition: Queued
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-worker
      RetentionInDays: !Ref LogRetentionDays
      KmsKeyId: !If [HasKmsKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  WorkerRole:
    Type: AWS::IAM::Role
    Condition: Queued
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      PermissionsBoundary: !If [HasPermissionsBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      ManagedPolicyArns:
        - !Ref PublisherPolicy
        - !If [HasKmsKey, !Ref KmsKeyPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: worker
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt WorkerLogs.Arn
              # Lambda polls the queue with this role.
              - Effect: Allow
                Action: [sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ReceiveMessage]
                Resource: !GetAtt Queue.Arn
              - Effect: Allow
                Action: [sqs:ChangeMessageVisibility, sqs:SendMessage]
                Resource: !GetAtt Queue.Arn
              - Effect: Allow
                Action:
                  - dynamodb:ConditionCheckItem
                  - dynamodb:DeleteItem
                  - dynamodb:GetItem
                  - dynamodb:PutItem
                  - dynamodb:Query
                Resource: !If
                  - CreatesLedger
                  - !GetAtt Ledger.Arn
                  - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingLedger}

  Queue:
    Type: AWS::SQS::Queue
    Condition: Queued
    Properties:
      FifoQueue: true
      SqsManagedSseEnabled: !If [HasKmsKey, false, true]
      KmsMasterKeyId: !If [HasKmsKey, !Ref KmsKeyArn, !Ref AWS::NoValue]
      # This is six times the worker's timeout, so that a throttled delivery is not taken for a failure.
      VisibilityTimeout: 1800
      MessageRetentionPeriod: 1209600
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn
        # One delivery may be spent on a wait, which leaves five for failures.
        maxReceiveCount: 6

  DeadLetterQueue:
    Type: AWS::SQS::Queue
    Condition: Queued
    Properties:
      FifoQueue: true
      SqsManagedSseEnabled: !If [HasKmsKey, false, true]
      KmsMasterKeyId: !If [HasKmsKey, !Ref KmsKeyArn, !Ref AWS::NoValue]
      MessageRetentionPeriod: 1209600

  # Snowflake cannot list external edges, so this table is the only record of what can be removed. An inline stack has
  # it too, unused, so that going inline and back does not start an empty one.
  Ledger:
    Type: AWS::DynamoDB::Table
    Condition: CreatesLedger
    DependsOn: LedgerGuard
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      PointInTimeRecoverySpecification:
        PointInTimeRecoveryEnabled: true
      SSESpecification:
        SSEEnabled: true
        SSEType: !If [HasKmsKey, KMS, !Ref AWS::NoValue]
        KMSMasterKeyId: !If [HasKmsKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  # Answers that `sam deploy --guided` saved would clear ExistingLedger at the next deployment, and so start an empty
  # ledger. This parameter stays behind when ExistingLedger is set, and a deployment that makes it again fails.
  LedgerGuard:
    Type: AWS::SSM::Parameter
    Condition: CreatesLedger
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Name: !Sub
        - /fivetran-lineage/${Id}/keep-ExistingLedger-or-delete-this
        - Id: !Select [2, !Split [/, !Ref AWS::StackId]]
      Description: Stops a deployment from clearing ExistingLedger by accident. See docs/runbook.md#restoring-the-ledger
      Type: String
      Value: !Ref AWS::StackName

  # ---- Alarms: docs/runbook.md has a section for each ----

  # The topic is not encrypted: CloudWatch cannot publish under the AWS-managed key, and a notice holds only a metric's
  # name and value. ExistingAlarmTopic takes an encrypted one.
  AlarmTopic:
    Type: AWS::SNS::Topic
    Condition: CreatesAlarmTopic

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Properties:
      TopicArn: !If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]
      Protocol: email
      Endpoint: !Ref AlarmEmail

  # The threshold leaves time for four failed tries, or for one of Fivetran's hour-long rate limits.
  OldestMessageAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: Queued
    Properties:
      AlarmName: !Sub ${AWS::StackName}-oldest-message
      AlarmDescription: A connection has waited 90 minutes to be published. See docs/runbook.md#oldest-message
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions:
        - Name: QueueName
          Value: !GetAtt Queue.QueueName
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 3
      DatapointsToAlarm: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5400
      TreatMissingData: notBreaching
      AlarmActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]
      OKActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: Queued
    Properties:
      AlarmName: !Sub ${AWS::StackName}-dead-letters
      AlarmDescription: A message failed five times. See docs/runbook.md#dead-letters
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions:
        - Name: QueueName
          Value: !GetAtt DeadLetterQueue.QueueName
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]
      OKActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]

  WebhookErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-webhook-errors
      AlarmDescription: The webhook function could not start, crashed or timed out. See docs/runbook.md#webhook-errors
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions:
        - Name: FunctionName
          Value: !Ref WebhookFunction
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]
      OKActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]

  # An idle connection gets a run only every six hours. Alarms on what the worker finds stay raised for seven, so that
  # a lasting fault gives one notice.
  WorkerErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: Queued
    Properties:
      AlarmName: !Sub ${AWS::StackName}-worker-errors
      AlarmDescription: The worker could not start, crashed, timed out or failed its schedule. See docs/runbook.md#worker-errors
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions:
        - Name: FunctionName
          Value: !Ref WorkerFunction
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 7
      DatapointsToAlarm: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]
      OKActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]

  # Fivetran tries a webhook three times in its first hour, so three in an hour is the least that a lasting fault gives.
  ApiErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-api-errors
      AlarmDescription: Fivetran was answered with a 5xx. See docs/runbook.md#api-errors
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions:
        - Name: ApiId
          Value: !Ref Api
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 3
      TreatMissingData: notBreaching
      AlarmActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]
      OKActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]

  # An HTTP API has no metric of its own for throttling: its 429s count as 4xx.
  ApiRefusalsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-api-refusals
      AlarmDescription: The API refuses or throttles many requests. See docs/runbook.md#api-refusals
      Namespace: AWS/ApiGateway
      MetricName: 4xx
      Dimensions:
        - Name: ApiId
          Value: !Ref Api
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 50
      TreatMissingData: notBreaching
      AlarmActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]
      OKActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]

  SignaturesRefusedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-signatures-refused
      AlarmDescription: Requests arrive with a missing or wrong signature. See docs/runbook.md#signatures-refused
      Namespace: FivetranLineage
      MetricName: SignaturesRefused
      Dimensions:
        - Name: FunctionName
          Value: !Ref WebhookFunction
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 3
      TreatMissingData: notBreaching
      AlarmActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]
      OKActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]

  # The window is longer than the day between the syncs of a daily connection.
  SilenceAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-silence
      AlarmDescription: No signed webhook has arrived for 26 hours. See docs/runbook.md#silence
      Namespace: FivetranLineage
      MetricName: WebhooksAccepted
      Dimensions:
        - Name: FunctionName
          Value: !Ref WebhookFunction
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 26
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]
      OKActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]

  CredentialsRefusedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-credentials-refused
      AlarmDescription: The credentials are missing, or a vendor refuses them. See docs/runbook.md#credentials-refused
      Namespace: FivetranLineage
      MetricName: CredentialsRefused
      Dimensions:
        - Name: FunctionName
          Value: !If [Queued, !Ref WorkerFunction, !Ref WebhookFunction]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 7
      DatapointsToAlarm: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]
      OKActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]

  TablesUnresolvedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-tables-unresolved
      AlarmDescription: Snowflake cannot resolve a table, or rejects its event. See docs/runbook.md#tables-unresolved
      Namespace: FivetranLineage
      MetricName: TablesUnresolved
      Dimensions:
        - Name: FunctionName
          Value: !If [Queued, !Ref WorkerFunction, !Ref WebhookFunction]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 7
      DatapointsToAlarm: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]
      OKActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]

  ItemsUnreadableAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-items-unreadable
      AlarmDescription: Some lineage no longer follows Fivetran. See docs/runbook.md#items-unreadable
      Namespace: FivetranLineage
      MetricName: ItemsUnreadable
      Dimensions:
        - Name: FunctionName
          Value: !If [Queued, !Ref WorkerFunction, !Ref WebhookFunction]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 7
      DatapointsToAlarm: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]
      OKActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]

  RunsOverdueAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: Queued
    Properties:
      AlarmName: !Sub ${AWS::StackName}-runs-overdue
      AlarmDescription: A rate limit has put a connection off for too long. See docs/runbook.md#runs-overdue
      Namespace: FivetranLineage
      MetricName: RunsOverdue
      Dimensions:
        - Name: FunctionName
          Value: !Ref WorkerFunction
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 7
      DatapointsToAlarm: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]
      OKActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]

  RemovalsHeldAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: Queued
    Properties:
      AlarmName: !Sub ${AWS::StackName}-removals-held
      AlarmDescription: A mass removal waits for confirmation. See docs/runbook.md#removals-held
      Namespace: FivetranLineage
      MetricName: RemovalsHeld
      Dimensions:
        - Name: FunctionName
          Value: !Ref WorkerFunction
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 7
      DatapointsToAlarm: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]
      OKActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]

  RemovalsRefusedAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: Queued
    Properties:
      AlarmName: !Sub ${AWS::StackName}-removals-refused
      AlarmDescription: Snowflake refuses to remove stale edges. See docs/runbook.md#removals-refused
      Namespace: FivetranLineage
      MetricName: RemovalsRefused
      Dimensions:
        - Name: FunctionName
          Value: !Ref WorkerFunction
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 7
      DatapointsToAlarm: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]
      OKActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]

  NearBudgetAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: Queued
    Properties:
      AlarmName: !Sub ${AWS::StackName}-near-budget
      AlarmDescription: Nine tenths of the edge budget are used. See docs/runbook.md#near-budget
      Namespace: FivetranLineage
      MetricName: BudgetUsedPercent
      Dimensions:
        - Name: FunctionName
          Value: !Ref WorkerFunction
      Statistic: Maximum
      Period: 3600
      EvaluationPeriods: 7
      DatapointsToAlarm: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 90
      TreatMissingData: notBreaching
      AlarmActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]
      OKActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]

  OverBudgetAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-over-budget
      AlarmDescription: New edges are left out because the edge budget is spent. See docs/runbook.md#over-budget
      Namespace: FivetranLineage
      MetricName: EdgesOverBudget
      Dimensions:
        - Name: FunctionName
          Value: !If [Queued, !Ref WorkerFunction, !Ref WebhookFunction]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 7
      DatapointsToAlarm: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]
      OKActions: [!If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region}
      DashboardBody: !Sub
        - |
          {"start": "-P3D", "widgets": [
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Webhooks", "region": "${AWS::Region}", "stat": "Sum", "period": 3600, "metrics": [
                ["FivetranLineage", "WebhooksAccepted", "FunctionName", "${WebhookFunction}"],
                ["FivetranLineage", "SignaturesRefused", "FunctionName", "${WebhookFunction}"],
                ["AWS/ApiGateway", "4xx", "ApiId", "${Api}"],
                ["AWS/ApiGateway", "5xx", "ApiId", "${Api}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Runs", "region": "${AWS::Region}", "stat": "Sum", "period": 3600, "metrics": [
                ["FivetranLineage", "RunsCompleted", "FunctionName", "${Publisher}"],
                ["FivetranLineage", "RunsFailed", "FunctionName", "${Publisher}"],
                ["FivetranLineage", "ItemsUnreadable", "FunctionName", "${Publisher}"],
                ["FivetranLineage", "CredentialsRefused", "FunctionName", "${Publisher}"],
                ["AWS/Lambda", "Errors", "FunctionName", "${Publisher}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Edges", "region": "${AWS::Region}", "stat": "Sum", "period": 3600, "metrics": [
                ["FivetranLineage", "EdgesSent", "FunctionName", "${Publisher}"],
                ["FivetranLineage", "TablesUnresolved", "FunctionName", "${Publisher}"],
                ["FivetranLineage", "EdgesOverBudget", "FunctionName", "${Publisher}"]]}}
            ${QueuedWidgets}
          ]}
        - Publisher: !If [Queued, !Ref WorkerFunction, !Ref WebhookFunction]
          QueuedWidgets: !If
            - Queued
            - !Sub |
              ,
              {"type": "metric", "width": 8, "height": 6, "properties": {
                "title": "Queue", "region": "${AWS::Region}", "stat": "Maximum", "period": 300, "metrics": [
                  ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${Queue.QueueName}",
                    {"label": "Oldest message, seconds"}],
                  ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DeadLetterQueue.QueueName}",
                    {"label": "Dead letters", "yAxis": "right"}],
                  ["FivetranLineage", "RunsOverdue", "FunctionName", "${WorkerFunction}", {"yAxis": "right"}]]}},
              {"type": "metric", "width": 8, "height": 6, "properties": {
                "title": "Removals", "region": "${AWS::Region}", "stat": "Sum", "period": 3600, "metrics": [
                  ["FivetranLineage", "EdgesRemoved", "FunctionName", "${WorkerFunction}"],
                  ["FivetranLineage", "RemovalsHeld", "FunctionName", "${WorkerFunction}"],
                  ["FivetranLineage", "RemovalsRefused", "FunctionName", "${WorkerFunction}"]]}},
              {"type": "metric", "width": 8, "height": 6, "properties": {
                "title": "Edge budget used, %", "region": "${AWS::Region}", "stat": "Maximum", "period": 21600, "metrics": [
                  ["FivetranLineage", "BudgetUsedPercent", "FunctionName", "${WorkerFunction}"]]}}
            - ""

# `fivetran-lineage --stack NAME` reads these by name.
Outputs:
  WebhookUrl:
    Description: Where Fivetran sends its webhooks
    Value: !Sub https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}/webhook
  WebhookSecretId:
    Description: The secret with which Fivetran signs them
    Value: !Ref WebhookSecret
  CredentialsSecretId:
    Description: The secret for Fivetran's and Snowflake's credentials, empty until you fill it
    Value: !If [CreatesCredentialsSecret, !Ref CredentialsSecret, !Ref ExistingCredentialsSecret]
  PublisherFunction:
    Description: The function that publishes lineage
    Value: !If [Queued, !Ref WorkerFunction, !Ref WebhookFunction]
  PublisherRoleArn:
    Description: That function's role, which Snowflake trusts under workload identity
    Value: !If [Queued, !GetAtt WorkerRole.Arn, !GetAtt WebhookRole.Arn]
  QueueUrl:
    Condition: Queued
    Description: The queue between the webhook and the worker
    Value: !Ref Queue
  DeadLetterQueueUrl:
    Condition: Queued
    Description: Messages that failed five times
    Value: !Ref DeadLetterQueue
  LedgerTable:
    Condition: Queued
    Description: The record of every edge sent. It outlives the stack
    Value: !If [CreatesLedger, !Ref Ledger, !Ref ExistingLedger]
  AlarmTopic:
    Description: The SNS topic of every alarm
    Value: !If [CreatesAlarmTopic, !Ref AlarmTopic, !Ref ExistingAlarmTopic]
  Dashboard:
    Description: The CloudWatch dashboard
    Value: !Sub https://console.aws.amazon.com/cloudwatch/home?region=${AWS::Region}#dashboards/dashboard/${Dashboard}
