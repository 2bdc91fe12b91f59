/* The program as a child, with this process as little in its way as can be. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/run/run.h"

/* As in env(1). */
#define CANNOT_START 126
#define NOT_FOUND 127

static int fail_to_start(const char *program, struct ct_error *error)
{
	int status = errno == ENOENT ? NOT_FOUND : CANNOT_START;

	return ct_fail(error, status, "cannot run %s: %m", program);
}

int ct_run_exec(char *const *argv, struct ct_error *error)
{
	execvp(argv[0], argv);
	return fail_to_start(argv[0], error);
}

/* A terminal signals the whole group, the program included, but a hang-up only to the leader. */
static bool is_for_us_alone(const siginfo_t *info, pid_t child)
{
	if (info->si_code > 0)
		return info->si_signo == SIGALRM ||
		       (info->si_signo == SIGHUP && getsid(0) == getpid());
	return info->si_pid != child;
}

static void wait_for(pid_t child, const sigset_t *caught, int *ending)
{
	siginfo_t info;

	while (waitpid(child, ending, WNOHANG) == 0)
		if (sigwaitinfo(caught, &info) > 0 && info.si_signo != SIGCHLD &&
		    is_for_us_alone(&info, child))
			kill(child, info.si_signo);
}

int ct_run_child(char *const *argv, int *ending, struct ct_error *error)
{
	sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
	pid_t parent = getpid(), child;
	sigset_t caught, before;
	int failure[2];

	/* Those that stop a job must stop this process too, for the shell to see. */
	sigfillset(&caught);
	sigdelset(&caught, SIGTSTP);
	sigdelset(&caught, SIGTTIN);
	sigdelset(&caught, SIGTTOU);
	sigprocmask(SIG_BLOCK, &caught, &before);
	if (pipe2(failure, O_CLOEXEC) != 0 || (child = fork()) < 0)
		return fail_to_start(argv[0], error);
	if (child == 0) {
		signal(SIGCHLD, inherited);
		sigprocmask(SIG_SETMASK, &before, NULL);
		/* SIGKILL cannot be passed on by hand. */
		if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent)
			execvp(argv[0], argv);
		_exit(write(failure[1], &errno, sizeof(errno)) < 0);
	}
	close(failure[1]);
	/* A reader of the program's output, or a writer of its input, must see it close them. */
	for (int fd = STDIN_FILENO; fd <= STDOUT_FILENO; fd++)
		if (fd != failure[0])
			dup2(STDERR_FILENO, fd);
	if (read(failure[0], &errno, sizeof(errno)) > 0)
		return fail_to_start(argv[0], error);
	close(failure[0]);
	wait_for(child, &caught, ending);
	return 0;
}

int ct_run_end_alike(int ending)
{
	sigset_t fatal;

	if (!WIFSIGNALED(ending))
		return WEXITSTATUS(ending);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 }); /* the program's core is the one to keep */
	prctl(PR_SET_DUMPABLE, 0);
	sigemptyset(&fatal);
	sigaddset(&fatal, WTERMSIG(ending));
	signal(WTERMSIG(ending), SIG_DFL);
	sigprocmask(SIG_UNBLOCK, &fatal, NULL);
	raise(WTERMSIG(ending));
	/* The first process of a container is spared its own signals. */
	return 128 + WTERMSIG(ending);
}
