fn main() -> std::process::ExitCode {
    fivetran_lineage::run_command()
}
