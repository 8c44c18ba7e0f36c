//! Key-pair sign-in: a short-lived JWT, signed with the user's RSA key.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{KeyPair as _, RSA_PKCS1_SHA256, RsaKeyPair};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use fivetran_lineage_core::Account;
use jiff::Timestamp;
use pkcs8::EncryptedPrivateKeyInfoRef;
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::aws::Credentials;
use crate::error::{Error, ErrorKind, Result};

const LIFETIME_SECONDS: i64 = 300;

pub struct KeyPair {
    user: String,
    key: RsaKeyPair,
}

impl KeyPair {
    pub fn from_credentials(credentials: &Credentials) -> Result<Self> {
        let user = credentials
            .require("SNOWFLAKE_USER")?
            .expose_secret()
            .to_uppercase();
        let der = der_of(
            credentials
                .require("SNOWFLAKE_PRIVATE_KEY")?
                .expose_secret(),
        )?;
        let key = match EncryptedPrivateKeyInfoRef::try_from(der.as_slice()) {
            Err(_) => RsaKeyPair::from_pkcs8(&der),
            Ok(encrypted) => {
                let passphrase = credentials
                    .get("SNOWFLAKE_PRIVATE_KEY_PASSPHRASE")
                    .ok_or_else(|| {
                        unusable("is encrypted; set SNOWFLAKE_PRIVATE_KEY_PASSPHRASE")
                    })?;
                let plain = encrypted.decrypt(passphrase.expose_secret()).map_err(|_| {
                    unusable(
                        "cannot be decrypted; check SNOWFLAKE_PRIVATE_KEY_PASSPHRASE, \
                         or encrypt it again with `openssl pkcs8 -topk8 -v2 aes-256-cbc`",
                    )
                })?;
                RsaKeyPair::from_pkcs8(plain.as_bytes())
            }
        };
        let key = key.map_err(|_| {
            unusable("is not an RSA key of at least 2,048 bits in PKCS#8; convert it with `openssl pkcs8 -topk8 -v2 aes-256-cbc`")
        })?;
        Ok(Self { user, key })
    }

    pub fn jwt(&self, account: &Account, now: Timestamp) -> Result<SecretString> {
        let public = self
            .key
            .public_key()
            .as_der()
            .map_err(|_| unusable("has no public key"))?;
        let fingerprint = BASE64_STANDARD.encode(Sha256::digest(public.as_ref()));
        let subject = format!("{account}.{}", self.user);
        let issued = now.as_second();
        let claims = json!({
            "iss": format!("{subject}.SHA256:{fingerprint}"),
            "sub": subject,
            "iat": issued,
            "exp": issued + LIFETIME_SECONDS,
        });
        let parts = [json!({"alg": "RS256", "typ": "JWT"}), claims];
        let signed = parts
            .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()))
            .join(".");
        let mut signature = vec![0; self.key.public_modulus_len()];
        self.key
            .sign(
                &RSA_PKCS1_SHA256,
                &SystemRandom::new(),
                signed.as_bytes(),
                &mut signature,
            )
            .map_err(|_| unusable("cannot sign"))?;
        Ok(format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)).into())
    }
}

/// Takes PEM as forms and env files leave it: line ends written as `\n`, turned into spaces, or no armour at all.
fn der_of(pasted: &str) -> Result<Vec<u8>> {
    let pasted = pasted.replace("\\n", "\n").replace("\\r", "\n");
    let body = match pasted.split("-----").collect::<Vec<_>>()[..] {
        [_, label, ..] if label.contains("PUBLIC") => {
            return Err(unusable("holds a public key; give the private one"));
        }
        [_, _, body, ..] | [body] => body,
        _ => "",
    };
    let der = BASE64_STANDARD
        .decode(body.split_whitespace().collect::<String>())
        .ok()
        .filter(|der| !der.is_empty());
    der.ok_or_else(|| {
        unusable("is not a key in PEM form; give the whole text of the .p8 file, not its path")
    })
}

fn unusable(cause: &str) -> Error {
    ErrorKind::Unauthorized.error(format!("SNOWFLAKE_PRIVATE_KEY {cause}"))
}
