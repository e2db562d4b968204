//! Remote sources, from a server on loopback.

use super::*;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

struct Server {
    process: Child,
    url: String,
}

impl Server {
    /// Serves the data files, with a certificate of its own that it leaves in the case's folder.
    fn start(case: &Case) -> Server {
        case.run(
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test -days 1 \
             -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem",
        );
        let mut command = Command::new(python());
        command.arg(script("server.py")).arg(&*FILES).current_dir(case.path(""));
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut port = String::new();
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut port).unwrap();
        Server { process, url: format!("https://127.0.0.1:{}", port.trim().parse::<u16>().unwrap()) }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[test]
fn a_remote_file_is_downloaded_only_when_asked_for_whole_and_once() {
    let case = Case::new(&gathering(hourly("absent.nc")));
    let server = Server::start(&case);
    let run = |authority: &str, file: &str, flag: &str| {
        let cache = case.path("cache");
        let environment = format!("no_proxy=* XDG_CACHE_HOME={} CURL_CA_BUNDLE={authority}", cache.display());
        let esmc = env!("CARGO_BIN_EXE_esmc");
        case.execute(
            "env",
            &format!("{environment} {esmc} run case.esm --times 7200 --data S={}/{file} {flag}", server.url),
        )
    };
    let trusting = |file: &str, flag: &str| run("certificate.pem", file, flag);
    let is_right = |done: Done| assert_near(&rows(&done.expect(0, &[]).out)[0][1..], &gathered(2), 1e-12);

    trusting("flaky/plain.nc", "").expect(1, &[&format!("{}/flaky/plain.nc", server.url), "--download", "--data"]);
    run("key.pem", "flaky/plain.nc", "--download").expect(1, &["[data_download]"]);
    assert!(!case.path("requests.txt").exists());
    trusting("denied/plain.nc", "--download").expect(1, &["answered 403"]);
    assert_eq!(case.run("ls -A cache/esmc/data/1"), "");
    trusting("steady/absent.nc", "--download").expect(1, &["[data_missing]"]);

    is_right(trusting("flaky/plain.nc", "--download").expect(0, &["downloading"]));
    is_right(trusting("flaky/plain.nc", "--download"));
    is_right(trusting("flaky/plain.nc", ""));
    assert_eq!(case.read("requests.txt").matches("/flaky/").count(), 3);

    // Of a store, only the chunks with the first four records are needed, and what it lacks is remembered.
    is_right(trusting("steady/two.zarr", "--download"));
    let requests = case.read("requests.txt");
    assert!(requests.contains("E/0.1.1") && !requests.contains("E/1."), "{requests}");
    is_right(trusting("steady/two.zarr", ""));
    assert_eq!(case.read("requests.txt"), requests);
}
