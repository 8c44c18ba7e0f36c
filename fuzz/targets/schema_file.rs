#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| fuzz::schema_file(input));
