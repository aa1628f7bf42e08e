<?php
// Runs before each PHP script of a check. It makes PHPUnit write a JUnit report, go on past a
// failure, and run only the tests of a narrowed check. Elsewhere it does nothing.
(static function () {
    $words = isset($_SERVER['argv']) ? $_SERVER['argv'] : [''];
    $runsNoTests = '/^(-h|--(help|version|list-.*|.*-configuration|.*-version|warm-.*))$/';
    if (!preg_match('/^(simple-)?phpunit(-[\d.]+)?(\.phar)?$/', basename($words[0]))
        || getenv('ASSAY_WATCHED') === __DIR__
        || preg_grep($runsNoTests, $words)) {
        return;
    }
    // Runners that the tests themselves start are not the check's.
    putenv('ASSAY_WATCHED=' . __DIR__);
    $_SERVER['ASSAY_WATCHED'] = $_ENV['ASSAY_WATCHED'] = __DIR__;

    $words = array_values(preg_grep('/^--stop-on-/', $words, PREG_GREP_INVERT));
    $take = static function (array $options) use (&$words) {
        foreach ($words as $at => $word) {
            $parts = explode('=', $word, 2);
            if (in_array($parts[0], $options, true)) {
                $taken = array_splice($words, $at, isset($parts[1]) ? 1 : 2);
                return isset($parts[1]) ? $parts[1] : end($taken);
            }
        }
        return null;
    };
    $added = [];

    // No option turns off what the configuration turns on, so it gets a copy. The copy lies beside
    // it, because its paths are relative.
    $given = $take(['-c', '--configuration']);
    $folder = $given === null ? '.' : $given;
    $candidates = [$given, "$folder/phpunit.xml", "$folder/phpunit.dist.xml", "$folder/phpunit.xml.dist"];
    $file = current(array_filter(array_filter($candidates), 'is_file'));
    if ($file && !in_array('--no-configuration', $words, true)) {
        $text = preg_replace('/\sstopOn\w+\s*=\s*["\'](true|1)["\']/', '', file_get_contents($file), -1, $stops);
        $copy = dirname($file) . '/.assay-' . basename($file);
        if ($stops && file_put_contents($copy, $text)) {
            $given = $copy;
            register_shutdown_function('unlink', realpath($copy));
        }
    }
    if ($given !== null) {
        array_push($added, '--configuration', $given);
    }

    if ($filter = file_get_contents(__DIR__ . '/filter')) {
        array_push($added, '--filter', $filter);
    }
    if (!file_exists(__DIR__ . '/has-report')) {
        // An empty report stands for a runner that started and did not finish.
        $report = sprintf('%s/reports/phpunit-%.6F.xml', dirname(__DIR__), microtime(true));
        touch($report);
        if ($theirs = $take(['--log-junit'])) {
            is_dir(dirname($theirs)) || mkdir(dirname($theirs), 0777, true);
            register_shutdown_function('copy', $report, realpath(dirname($theirs)) . '/' . basename($theirs));
        }
        array_push($added, '--log-junit', $report);
    }
    array_splice($words, 1, 0, $added);
    $GLOBALS['argv'] = $_SERVER['argv'] = $words;
    $GLOBALS['argc'] = $_SERVER['argc'] = count($words);
})();
