//! Output that is read again: by `--restart` and by `--set`.

use super::*;

/// A model whose rate an update doubles every 2 units of time.
fn doubling() -> Value {
    let update = json!({"kind": "schedule", "interval": 2, "initial_offset": 2, "expression": expr("(* 2 (Pre k))")});
    let document = document("u[x,y]=[[1,2],[3,4],[5,6]] c=0", "k=1", "(D u) = k; (D c) = 1");
    with(document, json!({"models": {"M": {"variables": {"k": {"update": update}}}}}))
}

#[test]
fn a_restart_goes_on_as_the_whole_run_would_with_what_events_had_set() {
    let case = Case::new(&doubling());
    let whole = case.last("--times 7");
    assert_near(&whole[..3], &[7.0, 23.0, 25.0], 1e-9);
    case.esmc("run case.esm --times 3,4 -o first.nc -o first.zarr -o first.csv").expect(0, &[]);
    for words in ["first.nc --times 7", "first.zarr --span 7", "first.nc --span 3,7", "first.csv --times 7 --set k=2"] {
        assert_near(&case.last(&format!("--restart {words}")), &whole, 1e-9);
    }
    case.refuses("--restart first.csv --times 7", &["[restart]", "events set `M.k`", "--set M.k="]);
    case.refuses("--restart first.nc --span 2", &["after the run's end"]);
    case.refuses("--restart first.nc --span 3.5,7", &["no record at t = 3.5"]);
    case.refuses("--restart first.nc --span 7 -o first.nc", &["it is an input"]);

    case.write("twice.csv", "member,t,M.c\n1,3,3\n2,3,4\n");
    case.refuses("--restart twice.csv --span 7", &["several records at t = 3.0"]);

    case.esmc("run case.esm --times 1 --vars c -o part.nc").expect(0, &[]);
    case.refuses("--restart part.nc --span 7", &["the state `M.u` was not recorded"]);
    let narrow = json!({"index_sets": {"x": {"size": 2}}, "models": {"M": {"variables": {"u": {"default": 0}}}}});
    case.write("case.esm", with(doubling(), narrow).to_string());
    case.refuses("--restart first.nc --span 7", &["has (x: 3, y: 2), and the model's has (x: 2, y: 2)"]);
    case.refuses("--restart first.csv --span 7", &["has 6 cells"]);
}

#[test]
fn a_variable_of_a_file_is_set_by_the_names_of_its_axes() {
    let case = Case::with_files(&document("u[y,x]=0 v[x,y]=0 w[x]=0", "", "(D u) = 0; (D v) = 0; (D w) = 0"));
    let turned = [100.0, 101.0, 102.0, 110.0, 111.0, 112.0];
    let found = case.last("--times 0 --set u=@in/static.nc:E --set v=@in/static.nc:E --vars u,v -o - -o out.nc");
    assert_eq!(found, [&record(1)[..], &turned].concat());
    assert_eq!(case.last("--times 0 --set u=@out.nc:M.v --set v=@out.nc:M.v --vars u,v"), found);
    case.refuses("--times 0 --set w=@in/static.nc:E", &["`M.w` has the axes (x: 3)", "static.nc` has (x: 3, y: 2)"]);
    case.refuses("--times 0 --set u=@in/plain.nc:E", &["has (time: 6, y: 2, x: 3)"]);
    case.esmc("run case.esm --times 0 --set u=@in/static.nc").expect(2, &["name a variable"]);
}

#[test]
fn a_zarr_store_grows_by_chunks_and_replaces_only_a_store_of_a_run() {
    let case = Case::new(&doubling());
    case.esmc("run case.esm --span 1 --vars c -o out.zarr").expect(0, &[]);
    let last = case.last("--span 7 --points 1100 -o - -o out.zarr/");
    assert_eq!(case.last("--restart out.zarr --times 7 --vars c,u,k"), [last, vec![8.0]].concat());
    assert!(!case.run("ls -A").contains(".esmc"));

    case.write("mine.zarr/notes.txt", "kept");
    case.refuses("--span 1 -o mine.zarr", &["not a store which esmc wrote"]);
    assert_eq!(case.read("mine.zarr/notes.txt"), "kept");
}
