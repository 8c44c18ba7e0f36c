#[tokio::main(flavor = "current_thread")]
async fn main() -> std::process::ExitCode {
    fivetran_lineage::run_lambda().await
}
