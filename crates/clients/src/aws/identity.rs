//! A token from STS that proves this role's identity to Snowflake.

use secrecy::SecretString;

use super::{Aws, sdk_error};
use crate::error::{ErrorKind, Result};

const AUDIENCE: &str = "snowflakecomputing.com";
const LIFETIME_SECONDS: i32 = 300;
const NEEDS: &str = "SNOWFLAKE_AUTH=workload-identity needs outbound identity federation enabled \
    in the AWS account, and sts:GetWebIdentityToken for this role";

pub struct Identity(aws_sdk_sts::Client);

impl Identity {
    pub async fn new(aws: &Aws) -> Self {
        Self(aws_sdk_sts::Client::new(aws.config().await))
    }

    pub async fn token(&self) -> Result<SecretString> {
        let request = self
            .0
            .get_web_identity_token()
            .audience(AUDIENCE)
            .signing_algorithm("ES384");
        let answer = request
            .duration_seconds(LIFETIME_SECONDS)
            .send()
            .await
            .map_err(|error| {
                let is_refused = error
                    .raw_response()
                    .is_some_and(|response| response.status().as_u16() == 403);
                let mut failure = sdk_error("get an identity token from STS", error);
                if is_refused {
                    failure.kind = ErrorKind::Unauthorized;
                    failure = failure.reword(|cause| format!("{cause}; {NEEDS}"));
                }
                failure
            })?;
        answer
            .web_identity_token
            .map(Into::into)
            .ok_or_else(|| ErrorKind::Transient.error("STS answered without a token"))
    }
}
