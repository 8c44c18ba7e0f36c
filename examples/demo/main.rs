//! `make demo`: the real function and the real command against simulated vendors. Each step checks what it shows.

mod command;
mod company;
mod function;
mod process;
mod story;

use std::process::ExitCode;

type Result<T = ()> = std::result::Result<T, String>;

fn main() -> ExitCode {
    match story::tell() {
        Ok(()) => ExitCode::SUCCESS,
        Err(cause) => {
            eprintln!("\nThe demo failed: {cause}");
            ExitCode::FAILURE
        }
    }
}
