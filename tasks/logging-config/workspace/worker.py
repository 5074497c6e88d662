import logging.config
from pathlib import Path

log = logging.getLogger("worker")
db = logging.getLogger("worker.db")
audit = logging.getLogger("worker.audit")


def main():
    logging.config.fileConfig(Path(__file__).with_name("logging.ini"))
    log.info("started")
    log.debug("polling")
    db.info("connected")
    db.warning("slow query")
    audit.debug("looked up customer 17")
    audit.warning("charged customer 17 twice")
    logging.getLogger("mailer").error("no mail server")


if __name__ == "__main__":
    main()
