// `clsim devices`: lists the installed OpenCL devices.

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "features/gpu-diff/render.hpp"
#include "simulator/parsing/parse_utils.hpp"

namespace clsim::cli {
namespace {

class DevicesCommand : public Command {
public:
  void declareOptions(CommandSyntax& syntax) override {
    syntax.add("format", "text|json", format_, "Output format");
  }

  CommandResult execute() override {
    const bool asJson = withErrorContext("--format", [&] { return parseChoice(format_, "text|json"); }) == 1;
    const std::vector<DeviceInfo> devices = listDevices();
    print(asJson ? renderDevicesJson(devices) : renderDevices(devices));
    return {};
  }

private:
  std::string format_ = "text";
};

const CommandRegistration<DevicesCommand> kDevices("devices", "List the devices that the ICD loader offers",
                                                   "clsim devices");

} // namespace
} // namespace clsim::cli
