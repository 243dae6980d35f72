//! Turns src/sys.rs into C assertions, and compiles them against the header.

use std::io::Write;
use std::process::{Command, Stdio};

const DECLARATIONS: &str = include_str!("../../src/sys.rs");

fn c_type(rust: &str) -> String {
    let rust = rust.trim();
    if let Some(target) = rust.strip_prefix("*const ") {
        return format!("{} const *", c_type(target));
    }
    if let Some(target) = rust.strip_prefix("*mut ") {
        return format!("{} *", c_type(target));
    }
    match rust {
        "usize" => "size_t".into(),
        "i32" | "i64" => format!("int{}_t", &rust[1..]),
        "u32" | "u64" => format!("uint{}_t", &rust[1..]),
        _ => rust.trim_start_matches("Option<").trim_end_matches('>').trim_start_matches("c_").into(),
    }
}

fn fields(list: &str) -> impl Iterator<Item = (&str, String)> {
    list.split(',').filter_map(|field| field.split_once(':')).map(|(name, kind)| (name.trim(), c_type(kind)))
}

/// The pointer type for `(name: type, ...) -> type`.
fn function_type(signature: &str) -> String {
    let (parameters, result) = signature.split_once(')').unwrap();
    let parameters = Vec::from_iter(fields(parameters).map(|(_, kind)| kind)).join(", ");
    let result = result.split_once("->").map_or("void".into(), |(_, result)| c_type(result));
    format!("{result} (*)({})", if parameters.is_empty() { "void" } else { &parameters })
}

fn condition(item: &str) -> String {
    let (keyword, rest) = item.trim_start_matches("safe ").split_once(' ').unwrap();
    let (name, rest) = rest.split_at(rest.find([' ', '(', ':']).unwrap());
    match (keyword, rest.split_once('=').map_or("", |(_, value)| value.trim())) {
        ("fn", _) => format!("SAME(&{name}, {})", function_type(rest)),
        ("const", value) => format!("{name} == {}", value.replace("i64::", "INT64_").replace("usize::", "SIZE_")),
        ("type", value) if value.contains("fn(") => format!("SAME({name}, {})", function_type(value)),
        ("type", "u64") if name != "fern_token" => format!("sizeof({name}) == 8 && SAME((({name} *)0)->id, uint64_t)"),
        ("type", value) => format!("SAME({name}, {})", c_type(value)),
        _ => panic!("cannot read: {item}"),
    }
}

fn assertions(declarations: &str) -> String {
    let code = String::from_iter(declarations.lines().filter(|line| !line.trim_start().starts_with(['/', '#'])));
    let mut c =
        String::from("#include <fern_task.h>\n#define SAME(a, b) __builtin_types_compatible_p(__typeof__(a), b)\n");
    for item in code
        .replace("    pub ", "    ")
        .replace("    fn ", "pub fn ")
        .replace("    safe ", "pub ")
        .split("pub ")
        .skip(1)
    {
        let Some((name, body)) = item.strip_prefix("struct ").and_then(|item| item.split_once(" {")) else {
            c += &format!("_Static_assert({}, \"\");\n", condition(item.split_once(';').unwrap().0));
            continue;
        };
        let members = || fields(body.split_once('}').unwrap().0);
        let list = String::from_iter(members().map(|(field, kind)| format!("{kind} {field}; ")));
        c += &format!(
            "struct our_{name} {{ {list}}};\n_Static_assert(sizeof({name}) == sizeof(struct our_{name}), \"\");\n"
        );
        for (field, kind) in members() {
            let same_place = format!("offsetof({name}, {field}) == offsetof(struct our_{name}, {field})");
            c += &format!("_Static_assert({same_place} && SAME((({name} *)0)->{field}, {kind}), \"\");\n");
        }
    }
    c
}

fn compile(declarations: &str) -> Result<(), String> {
    let mut cc = Command::new("cc");
    cc.args(["-fsyntax-only", "-xc", "-", concat!("-I", env!("CARGO_MANIFEST_DIR"), "/native/include")]);
    let mut cc = cc.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    cc.stdin.take().unwrap().write_all(assertions(declarations).as_bytes()).unwrap();
    let output = cc.wait_with_output().unwrap();
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
}

#[test]
fn the_declarations_match_the_header() {
    compile(DECLARATIONS).unwrap_or_else(|errors| panic!("{errors}"));
    assert_eq!(assertions(DECLARATIONS).matches("SAME(&").count(), DECLARATIONS.matches(" fn fern_").count());
}

#[test]
fn a_wrong_declaration_is_caught() {
    for (right, wrong) in [
        ("fern_sleep(duration: fern_nanos)", "fern_sleep(duration: i32)"),
        ("= -4097", "= -4098"),
        ("pub events: u32", "pub events: i32"),
        ("fn(value: fern_value)", "fn(value: u32)"),
    ] {
        assert!(compile(&DECLARATIONS.replace(right, wrong)).is_err(), "{wrong}");
    }
}
