//! The sample company, and the command run against it.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use simulator::moto::Moto;
use simulator::{Aws, Fivetran, Snowflake, Transport, sample};
use tempfile::TempDir;

const BINARY: &str = env!("CARGO_BIN_EXE_fivetran-lineage");

pub struct Scenario {
    pub fivetran: Fivetran,
    pub snowflake: Snowflake,
    /// The AWS endpoint until `with_ledger` switches to moto.
    pub aws: Aws,
    /// The command's whole environment.
    pub env: BTreeMap<String, String>,
    /// Its working directory.
    pub folder: TempDir,
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Scenario {
    /// The connections `store`, `depot` and `crm`, with two tables each, and no ledger.
    pub fn sample() -> Self {
        let fivetran = Fivetran::start_with(Transport::Plain, sample::fivetran());
        let (snowflake, aws) = (
            Snowflake::start_with(Transport::Plain, sample::snowflake()),
            Aws::start(),
        );
        let env = [fivetran.env(), snowflake.env(), aws.env()]
            .concat()
            .into_iter()
            .collect();
        Self {
            fivetran,
            snowflake,
            aws,
            env,
            folder: TempDir::new().unwrap(),
        }
    }

    pub fn with_ledger(mut self) -> Self {
        self.env.extend(Moto::shared().env());
        self.with("LEDGER_TABLE", &Moto::shared().create_ledger())
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    pub fn without(mut self, names: &[&str]) -> Self {
        self.env.retain(|name, _| !names.contains(&name.as_str()));
        self
    }

    /// Writes a file into the working directory.
    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn spawn(&self, arguments: &[&str]) -> Child {
        self.start(Command::new(BINARY), arguments)
    }

    fn start(&self, mut command: Command, arguments: &[&str]) -> Child {
        // A home of its own, so that it cannot find the AWS profiles of whoever runs the tests.
        command
            .args(arguments)
            .env_clear()
            .envs(&self.env)
            .env("HOME", self.folder.path())
            .current_dir(&self.folder);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }

    /// `line` is split at spaces.
    pub fn run(&self, line: &str) -> Ran {
        self.run_with(&line.split_whitespace().collect::<Vec<_>>(), "")
    }

    pub fn run_with(&self, arguments: &[&str], stdin: &str) -> Ran {
        Ran::given(self.spawn(arguments), stdin)
    }

    /// The shell finds the command on its `PATH`, and no other program.
    pub fn run_in_shell(self, line: &str, stdin: &str) -> Ran {
        let folder = Path::new(BINARY).parent().unwrap();
        let scenario = self.with("PATH", folder.to_str().unwrap());
        Ran::given(
            scenario.start(Command::new("/bin/sh"), &["-c", line]),
            stdin,
        )
    }

    /// Every external edge in Snowflake, sorted.
    pub fn graph(&self) -> Vec<String> {
        self.snowflake.state().edge_lines()
    }
}

impl Ran {
    fn given(mut child: Child, stdin: &str) -> Self {
        // It may have ended without reading.
        let _ = child.stdin.take().unwrap().write_all(stdin.as_bytes());
        Self::of(child)
    }

    /// Sends Ctrl-C first.
    pub fn interrupted(child: Child) -> Self {
        let kill = format!("kill -INT {}", child.id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
        Self::of(child)
    }

    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self {
            code: output.status.code(),
            stdout,
            stderr,
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(
            self.code,
            Some(code),
            "stdout:\n{}\nstderr:\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text),
            "{text:?} is not in stdout:\n{}",
            self.stdout
        );
        self
    }

    #[track_caller]
    pub fn complains(self, text: &str) -> Self {
        assert!(
            self.stderr.contains(text),
            "{text:?} is not in stderr:\n{}",
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}
