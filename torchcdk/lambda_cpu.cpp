// Preloaded, this shows a process Lambda's CPU: AVX2, with no AVX-512, VNNI or AMX. The kernel is
// asked to fault on CPUID, and the fault's handler gives the real answer less those features.

#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

namespace {

constexpr unsigned extended_features = 7;
constexpr unsigned avx512_in_ebx =
    bit_AVX512F | bit_AVX512DQ | bit_AVX512IFMA | bit_AVX512CD | bit_AVX512BW | bit_AVX512VL;
constexpr unsigned short cpuid_opcode = 0xA20F;

bool let_cpuid_run(bool runs) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, long{runs}) == 0; }

void on_fault(int number, siginfo_t* info, void* state) {
  auto& saved = static_cast<ucontext_t*>(state)->uc_mcontext.gregs;
  if (info->si_code != SI_KERNEL ||
      *reinterpret_cast<const unsigned short*>(saved[REG_RIP]) != cpuid_opcode) {
    signal(number, SIG_DFL);  // a real fault, which now happens again
    return;
  }
  const auto leaf = static_cast<unsigned>(saved[REG_RAX]);
  const auto subleaf = static_cast<unsigned>(saved[REG_RCX]);
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  let_cpuid_run(true);
  __cpuid_count(leaf, subleaf, eax, ebx, ecx, edx);
  let_cpuid_run(false);
  if (leaf == extended_features) {
    // Every extension that matters and is newer than AVX-512 lies outside this one register.
    ebx = subleaf == 0 ? ebx & ~avx512_in_ebx : 0;
    eax = ecx = edx = 0;
  }
  saved[REG_RAX] = eax;
  saved[REG_RBX] = ebx;
  saved[REG_RCX] = ecx;
  saved[REG_RDX] = edx;
  saved[REG_RIP] += sizeof cpuid_opcode;
}

// Linked with `-z initfirst`, this runs before any other library looks at the CPU.
[[gnu::constructor]] void install() {
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO;
  if (sigaction(SIGSEGV, &action, nullptr) != 0 || !let_cpuid_run(false)) _exit(1);
}

}  // namespace
