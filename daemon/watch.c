/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/watch.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/quantity.h"
#include "daemon/log.h"

#define SETTLE_US CT_SECOND
#define NODE_EVENTS (IN_CREATE | IN_MOVED_TO)
#define NODE_PREFIX "nvidia"
#define MIG_NODES "/dev/nvidia-caps"
#define LOADER_CACHE "/etc/ld.so.cache"

/* How the kernel announces nvidia, nvidia_uvm and their like, as far as whole words reach. */
#define MODULE_EVENT "add@/module/nvid"
#define MODULE_EVENT_WORDS ((sizeof(MODULE_EVENT) - 1) / 4)
#define KERNEL_EVENTS_GROUP 1

static bool matters(const struct ct_watch *watch, const struct inotify_event *event)
{
	if (event->len)
		return strncmp(event->name, NODE_PREFIX, strlen(NODE_PREFIX)) == 0;
	return event->wd == watch->libraries || event->mask & IN_Q_OVERFLOW;
}

static int on_files(sd_event_source *source, int fd, uint32_t events, void *context)
{
	_Alignas(struct inotify_event) char buffer[4096];
	ssize_t length = read(fd, buffer, sizeof(buffer));
	struct ct_watch *watch = context;

	(void)source, (void)events;
	for (ssize_t at = 0; at < length;) {
		const struct inotify_event *event = (const void *)(buffer + at);

		if (matters(watch, event)) {
			inotify_add_watch(fd, MIG_NODES, NODE_EVENTS); /* it may be new */
			ct_timer_set(&watch->settle, SETTLE_US);
		}
		at += (ssize_t)(sizeof(*event) + event->len);
	}
	return 0;
}

static int on_module(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct ct_watch *watch = context;
	char discarded;

	(void)source, (void)events;
	recv(fd, &discarded, 1, 0);
	ct_timer_set(&watch->settle, SETTLE_US);
	return 0;
}

static bool watch_nodes(int fd)
{
	inotify_add_watch(fd, MIG_NODES, NODE_EVENTS);
	return inotify_add_watch(fd, "/dev", NODE_EVENTS) >= 0;
}

/*
 * Nodes outlive the driver, so only the kernel can tell that it was loaded again. The filter runs
 * there, and the events of other devices wake nobody.
 */
static bool watch_modules(int fd)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_EVENTS_GROUP };
	struct sock_filter code[3 * MODULE_EVENT_WORDS + 1], *next = code;
	struct sock_fprog filter = { CT_LENGTH(code), code };

	for (uint32_t at = 0; at < 4 * MODULE_EVENT_WORDS; at += 4) {
		uint32_t word;

		memcpy(&word, &MODULE_EVENT[at], sizeof(word));
		*next++ = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, at);
		*next++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, be32toh(word), 1, 0);
		*next++ = (struct sock_filter)BPF_STMT(BPF_RET, 0);
	}
	*next = (struct sock_filter)BPF_STMT(BPF_RET, UINT32_MAX);
	return setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)) == 0 &&
	       bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0;
}

static sd_event_source *listen_to(struct ct_watch *watch, const char *what, int fd,
				  bool (*subscribe)(int fd), sd_event_io_handler_t handler)
{
	sd_event *loop = sd_event_source_get_event(watch->settle.source);
	sd_event_source *source = NULL;
	int result = fd >= 0 && subscribe(fd)
			     ? sd_event_add_io(loop, &source, fd, EPOLLIN, handler, watch)
			     : -errno;

	if (result >= 0) {
		sd_event_source_set_io_fd_own(source, true);
		return source;
	}
	ct_say(LOG_NOTICE, "cannot watch for %s: %s; a reload or the next check will find them",
	       what, strerror(-result));
	if (fd >= 0)
		close(fd);
	return NULL;
}

int ct_watch_init(struct ct_watch *watch, sd_event *loop, void (*appeared)(void *), void *context)
{
	int result = ct_timer_init(&watch->settle, loop, appeared, context);

	if (result < 0)
		return result;
	watch->libraries = -1;
	watch->files = listen_to(watch, "new GPUs", inotify_init1(IN_CLOEXEC | IN_NONBLOCK),
				 watch_nodes, on_files);
	watch->modules = listen_to(watch, "new kernel drivers",
				   socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
					  NETLINK_KOBJECT_UEVENT),
				   watch_modules, on_module);
	return 0;
}

void ct_watch_libraries(struct ct_watch *watch, bool wanted)
{
	int fd = watch->files ? sd_event_source_get_io_fd(watch->files) : -1;

	if (watch->libraries >= 0)
		inotify_rm_watch(fd, watch->libraries);
	/* ldconfig renames a new cache over this one, which changes its count of links. */
	watch->libraries = wanted ? inotify_add_watch(fd, LOADER_CACHE, IN_ATTRIB) : -1;
}

void ct_watch_free(struct ct_watch *watch)
{
	sd_event_source_unref(watch->files);
	sd_event_source_unref(watch->modules);
	ct_timer_free(&watch->settle);
}
