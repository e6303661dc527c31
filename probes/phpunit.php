<?php
// PHP runs this file before every script of a check. If the script is PHPUnit or Pest, it is asked for a JUnit report.
(static function () {
    $folder = getenv('RALPHSS_PHPUNIT_REPORTS');
    $arguments = isset($_SERVER['argv']) ? $_SERVER['argv'] : [''];
    $isRunner = preg_match('/^((simple-)?phpunit[\d.-]*|pest|paratest)(\.phar)?$/', basename($arguments[0]));
    $runsNoTests = preg_grep('/^(-h$|--(help|init|list-|[a-z-]*version|(generate|migrate)-configuration|warm-))/', $arguments);
    if (!$folder || !$isRunner || $runsNoTests) {
        return;
    }
    // Parallel workers, and runners that a test starts, must not report a second time.
    putenv('RALPHSS_PHPUNIT_REPORTS');
    unset($_SERVER['RALPHSS_PHPUNIT_REPORTS'], $_ENV['RALPHSS_PHPUNIT_REPORTS']);
    // The file stays empty if the runner dies.
    $report = tempnam($folder, 'junit');

    // PHPUnit writes only one JUnit report. If the project already asks for a report, that report is copied instead.
    $configurations = array_filter(['phpunit.xml', 'phpunit.dist.xml', 'phpunit.xml.dist'], 'is_file');
    $configuration = $configurations ? preg_replace('/<!--.*?-->/s', '', file_get_contents(reset($configurations))) : '';
    $hasOwn = preg_match('/\n--log-junit[=\n](.+)/', implode("\n", $arguments), $own)
        || (!preg_grep('/^(-c|--(no-)?configuration)/', $arguments)
            && preg_match('/<(?:junit\s+outputFile|log\s+type="junit"\s+target)="([^"]+)"/', $configuration, $own));
    if (!$hasOwn) {
        $arguments[] = "--log-junit=$report";
        $GLOBALS['argv'] = $_SERVER['argv'] = $arguments;
        $GLOBALS['argc'] = $_SERVER['argc'] = count($arguments);
        return;
    }
    $path = $own[1][0] === '/' ? $own[1] : getcwd() . "/$own[1]";
    if (is_file($path)) {
        unlink($path);
    }
    register_shutdown_function(static function () use ($path, $report) {
        if (is_file($path)) {
            copy($path, $report);
        }
    });
})();
