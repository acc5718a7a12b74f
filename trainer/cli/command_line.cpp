#include "trainer/cli/command_line.h"

#include <CLI/CLI.hpp>
#include <sys/prctl.h>
#include <torch/version.h>

#include "trainer/base/installation.h"
#include "trainer/base/text/printable.h"
#include "trainer/base/text/strings.h"
#include "trainer/cli/commands/commands.h"
#include "trainer/cli/shell_help.h"
#include "trainer/config/reference.h"
#include "trainer/engine/device/host_allocator.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/weights/tensor.h"

namespace reelsmith {
namespace {

using Command = ExitCode (*)(const Arguments&);

ExitCode shellHelpCommand(const Arguments& arguments);

ExitCode settingsCommand(const Arguments& /*arguments*/) {
    fmt::print("{}", referencePage(recipeCatalog()));
    return ExitCode::Done;
}

void declareJobOptions(CLI::App& command, Arguments& arguments) {
    for (const JobOption& option : jobOptions()) {
        const std::string name = "--" + option.key;
        const auto store = [&arguments, &option](const auto& value) { arguments.job[option.key] = value; };
        (option.isList ? command.add_option_function<TextList>(name, store, option.help + "; may be repeated")
                       : command.add_option_function<std::string>(name, store, option.help))
            ->type_name(option.valueName)
            ->allow_extra_args(false);
    }
    command
        .add_option_function<std::string>(
            "--profile", [&arguments](const std::string& name) { arguments.profile = name; },
            "Take the options that are not given from this cluster profile")
        ->type_name("NAME");
    command
        .add_option_function<std::string>(
            "--save-profile", [&arguments](const std::string& name) { arguments.newProfile = name; },
            "Also keep the options as a cluster profile")
        ->type_name("NAME");
}

/// Returns `queue add`.
CLI::App* declareQueueActions(CLI::App& command, Arguments& arguments) {
    QueueArguments& queue = arguments.queue;
    command.require_subcommand(0, 1);
    const auto action = [&](const char* name, const char* summary) {
        return command.add_subcommand(name, summary)->callback([&queue, name] { queue.action = name; });
    };
    const auto takeIds = [&](CLI::App* chosen) {
        return chosen->add_option("ID", queue.ids, "As `queue list` shows it")->required();
    };
    CLI::App* add = action("add", "Queue a run, or a sweep over one setting");
    CLI::Option* sweep = add->add_option_function<std::string>(
                                "--sweep", [&queue](const std::string& text) { queue.sweep = text; },
                                "Queue a run for each value")
                             ->type_name("KEY=A,B,C");
    add->add_flag("--spread", queue.spread, "Give each run one of the GPUs in `devices`, in turn")
        ->needs(sweep);
    action("list", "Show the entries")->add_flag("--json", arguments.json, "Print them as JSON");
    takeIds(action("stop", "Have running entries save and end, and pass over waiting ones"));
    takeIds(action("retry", "Have stopped or failed entries go on from their last checkpoints"));
    takeIds(action("remove", "Take entries off the list; their run folders stay"));
    CLI::App* move = action("move", "Put an entry at another place in the list");
    move->add_option_function<int64_t>(
            "ID", [&queue](int64_t id) { queue.ids = {id}; }, "The entry")
        ->required();
    move->add_option("PLACE", queue.place, "1 is the top")->required()->check(CLI::Range(1, 1'000'000));
    action("clear", "Take the finished entries off the list");
    action("pause", "Start no more entries; those that run go on");
    action("resume", "Start entries again, in the background");
    return add;
}

void declareCommands(CLI::App& app, Arguments& arguments, Command& chosen) {
    const auto add = [&](const char* name, const char* summary, Command command) {
        return app.add_subcommand(name, summary)->callback([&chosen, command] { chosen = command; });
    };
    const auto takeConfig = [&](CLI::App* command, const char* name, const char* help) {
        command->add_option(name, arguments.source, help)->required();
        command->add_option("--set", arguments.overrides, "Override a setting; may be repeated")
            ->type_name("KEY=VALUE")
            ->allow_extra_args(false);
        return command;
    };
    const auto takeJob = [&](CLI::App* command) {
        takeConfig(command, "CONFIG", "A YAML config, or - for standard input")
            ->add_option("--run-dir", arguments.runFolder,
                         "The run's folder; the same one again continues the run")
            ->type_name("DIR");
        return command;
    };

    takeJob(add("train", "Train a model, or continue a run", trainCommand));
    CLI::App* check =
        takeJob(add("check", "Validate a config, and estimate its memory, disk and time", checkCommand));
    check->add_flag("--json", arguments.json, "Print the report as JSON");
    check->add_flag("--quick", arguments.quick, "Only validate, and estimate nothing");
    check->add_flag("--no-download", arguments.noDownload,
                    "Fetch only the configs of hf:// models, and report the size of the rest");
    check
        ->add_option_function<std::string>(
            "--gpu", [&arguments](const std::string& text) { arguments.gpu = text; },
            "Estimate for cards that are not in this machine, such as 24GB or 8x80GB")
        ->type_name("SIZE");

    CLI::App* importer =
        add("import", "Print another program's config as ours, and report what became of each key",
            importCommand);
    importer->add_option("FILE", arguments.source,
                         "Its training config or launch script, or - for standard input");
    importer->add_option("--out", arguments.output, "A new file for the config, in place of standard output")
        ->type_name("FILE");
    importer->footer("The other program's own arguments may follow --, with a script or in place of one.");

    CLI::App* scan = add("scan", "List what a dataset holds, and what is left out of it", scanCommand);
    scan->add_option("PATH", arguments.source, "A folder, a list or one clip")->required();
    scan->add_flag("--json", arguments.json, "Print the report as JSON");
    scan->add_flag("--deep", arguments.scan.isDeep, "Decode every frame, as data.scan=deep does");
    scan->add_option("--root", arguments.scan.root, "As data.root")->type_name("DIR");
    scan->add_option("--hands-root", arguments.scan.handsRoot, "As data.hands_root")->type_name("DIR");
    scan->add_option("--body-root", arguments.scan.bodyRoot, "As data.body_root")->type_name("DIR");
    scan->add_option("--path-column", arguments.scan.pathColumn, "As data.path_column");
    scan->add_option("--caption-column", arguments.scan.captionColumn, "As data.caption_column");
    scan->add_option("--pictures", arguments.scan.pictures, "As data.pictures")
        ->check(CLI::IsMember({"auto", "stills", "frames", "ignore"}));
    scan->add_option("--encoding", arguments.scan.encoding, "As data.encoding");
    scan->add_option("--caption-lines", arguments.scan.captionLines, "As data.caption_lines")
        ->check(CLI::IsMember({"warn", "together", "alternatives"}));
    scan->add_option("--folder-repeats", arguments.scan.folderRepeats, "As data.folder_repeats")
        ->check(CLI::IsMember({"warn", "ignore", "apply"}));
    scan->add_option("--source-columns", arguments.scan.sourceColumns, "As data.source_columns")
        ->check(CLI::IsMember({"sources", "all", "ignore"}));
    scan->add_option("--masks", arguments.scan.masks, "As data.masks")->type_name("DIR");
    scan->add_option("--regularisation", arguments.scan.regularisation, "As data.regularisation");
    scan->add_option("--trigger-word", arguments.triggerWord, "As data.trigger_word");

    CLI::App* sample = takeConfig(add("sample", "Render videos from a run or a model", sampleCommand),
                                  "SOURCE", "A run folder, or a config to sample its starting model");
    sample->add_option("--prompt", arguments.prompts, "In place of preview.prompts; may be repeated")
        ->allow_extra_args(false);
    sample->add_option("--out", arguments.output, "A new or empty folder; by default one in ./samples")
        ->type_name("DIR");

    CLI::App* exporter =
        takeConfig(add("export", "Write the weights in the form that other programs load", exportCommand),
                   "SOURCE", "A run folder, or a config to convert its starting model");
    exporter->add_option("--out", arguments.output, "A new or empty folder")->type_name("DIR")->required();
    exporter->add_option("--precision", arguments.precision, "How the weights are stored; fp32 by default")
        ->check(CLI::IsMember({"fp32", "bf16", "fp16"}));
    for (CLI::App* command : {sample, exporter}) {
        command->add_option("--step", arguments.step, "The checkpoint to use; the newest by default")
            ->type_name("N|best");
        command
            ->add_option("--weights", arguments.weights,
                         "By default the average, if there is one and ema.use is on")
            ->check(CLI::IsMember({"trained", "ema"}));
    }

    CLI::App* branch = add("branch", "Make a new run that goes on from a checkpoint", branchCommand);
    branch->add_option("DIR", arguments.source, "The run folder, which is left as it is")->required();
    branch->add_option("--step", arguments.step, "The checkpoint to go on from; the newest by default")
        ->type_name("N|best");
    branch->add_option("--run-dir", arguments.runFolder, "A new or empty folder; by default one beside DIR")
        ->type_name("NEW");

    CLI::App* locate = add("locate", "Tell a run where its model or its clips have moved", locateCommand);
    locate->add_option("DIR", arguments.source, "The run folder")->required();
    locate->add_option("--set", arguments.overrides, "A path with the same content as the run's")
        ->type_name("KEY=PATH")
        ->allow_extra_args(false)
        ->required();

    CLI::App* control = add("control", "Steer a running job, and wait until it has complied", controlCommand);
    control->add_option("DIR", arguments.source, "The run folder")->required();
    const auto chooseRequest = [&arguments](const std::string& name) {
        arguments.request =
            static_cast<Request>(std::ranges::find(requestNames, name) - requestNames.begin());
    };
    control->add_option_function<std::string>("REQUEST", chooseRequest, "What to do after the current step")
        ->required()
        ->check(CLI::IsMember(TextList(requestNames.begin(), requestNames.end())));

    declareJobOptions(*takeJob(add("job", "Print a script that runs a config", jobCommand)), arguments);
    takeJob(declareQueueActions(*add("queue", "Run the queue until it is done, or change it", queueCommand),
                                arguments));
    add("doctor", "Report devices, driver and libraries, and what to fix", doctorCommand)
        ->add_flag("--json", arguments.json, "Print the report as JSON");
    add("settings", "Print the reference of every setting", settingsCommand);
    add("shell-help", "Print the man page, or a script that has Bash complete commands", shellHelpCommand)
        ->add_option("KIND", arguments.source, "What to print")
        ->required()
        ->check(CLI::IsMember({"man", "bash"}));
}

void declareProgram(CLI::App& app, Arguments& arguments, Command& chosen) {
    app.name("reelsmith")->description("Reelsmith trains video models.");
    app.set_version_flag("--version", "Reelsmith " REELSMITH_VERSION ", LibTorch " TORCH_VERSION);
    app.require_subcommand(0, 1);
    app.failure_message([](const CLI::App* failed, const CLI::Error& error) {
        return printableLines(CLI::FailureMessage::simple(failed, error));
    });
    declareCommands(app, arguments, chosen);
    app.footer("Presets and demos are in " +
               sharedFolder("configs").string());  // last, or commands inherit it
}

ExitCode shellHelpCommand(const Arguments& arguments) {
    CLI::App app;
    Arguments unused;
    Command none = nullptr;
    declareProgram(app, unused, none);
    fmt::print("{}", arguments.source == "man" ? manPage(app) : bashCompletion(app));
    return ExitCode::Done;
}

int fail(ExitCode exit, const std::string& message) {
    for (const auto& line : split(message, '\n')) fmt::print(stderr, "error: {}\n", printable(line));
    return static_cast<int>(exit);
}

}  // namespace

int runCommandLine(int argc, const char* const* argv) {
    installHostAllocator();
    if (startedThroughLoader()) ::prctl(PR_SET_NAME, "reelsmith");  // for top and pkill
    CLI::App app;
    Arguments arguments;
    Command command = nullptr;
    declareProgram(app, arguments, command);
    if (argc > 1 && std::string_view(argv[1]) == "import") {  // CLI11 would take the first of them for FILE
        const auto* dashes = std::find(argv, argv + argc, std::string_view("--"));
        arguments.foreignArguments.assign(std::min(dashes + 1, argv + argc), argv + argc);
        argc = static_cast<int>(dashes - argv);
    }
    try {
        app.parse(argc, argv);
        if (command == nullptr) {
            fmt::print(stderr, "{}", app.help());
            return static_cast<int>(ExitCode::BadInput);
        }
        const ExitCode exit = command(arguments);
        if (std::fflush(stdout) != 0)
            throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
        return static_cast<int>(exit);
    } catch (const CLI::ParseError& error) {
        return static_cast<int>(app.exit(error) == 0 ? ExitCode::Done : ExitCode::BadInput);
    } catch (const BadInput& error) {
        return fail(ExitCode::BadInput, error.what());
    } catch (const std::exception& error) {
        return fail(ExitCode::Failed, messageOf(error));
    }
}

}  // namespace reelsmith
